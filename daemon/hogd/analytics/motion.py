"""Where an object is and how large, by a constant-velocity Kalman filter in seconds of stream time.

The arithmetic is on plain floats: for a few dozen objects that is several times quicker than NumPy.
Noise is measured in object sizes, so that one set of constants serves near and far objects alike.
"""

from __future__ import annotations

import math

from hogd.analytics.boxes import Box
from hogd.analytics.sighting import Sighting

# Standard deviations: of a detection, of a new object's speed (a second), and of its change in a second.
_X_NOISE, _X_SPEED, _X_DRIFT = 0.06, 1.2, 0.35
_Y_NOISE, _Y_SPEED, _Y_DRIFT = 0.07, 0.6, 0.1
# The same for the logarithm of the height, which has no speed.
_SCALE_NOISE, _SCALE_DRIFT = 0.09, 0.1
# What is in view of an object at the top or the bottom of the frame grows and shrinks quickly.
_CUT_Y_DRIFT, _CUT_SCALE_DRIFT = 0.5, 0.5
_CUT_SIZE = 1.5  # in widths, as its height then says little of its size
# A height that jumps, as when legs are hidden or another stage of the detector takes over, costs no more.
_MOST_SCALE_COST = 12.0
_LARGEST_JUMP = math.log(2)
# A weak box is less well placed: its variance is this many times a strong one's.
_WEAK_VARIANCE = 2.0
_SLIVER = 0.85  # of its own width: with less in view, a box no longer shows the object's height

_LEAST_SPREAD = (_X_NOISE * _Y_NOISE * _SCALE_NOISE) ** 2


class _Axis:
    """Position in pixels and speed along one axis, with their covariance in object sizes."""

    __slots__ = ("covariance", "noise", "position", "speed", "speed_variance", "variance")

    def __init__(self, position: float, noise: float, speed: float) -> None:
        self.position, self.speed, self.noise = position, 0.0, noise * noise
        self.variance, self.covariance, self.speed_variance = self.noise, 0.0, speed * speed

    def predict(self, seconds: float, drift: float) -> float:
        """Moves on, and gives the variance of the next detection's position."""
        gained = drift * drift * seconds
        self.position += self.speed * seconds
        self.variance += seconds * (2 * self.covariance + seconds * (self.speed_variance + gained / 3))
        self.covariance += seconds * (self.speed_variance + gained / 2)
        self.speed_variance += gained
        return self.variance + self.noise

    def correct(self, measured: float, noise_factor: float) -> None:
        total = self.variance + self.noise * noise_factor
        gain, speed_gain, error = self.variance / total, self.covariance / total, measured - self.position
        self.position += gain * error
        self.speed += speed_gain * error
        self.speed_variance -= speed_gain * self.covariance
        self.covariance *= 1 - gain
        self.variance *= 1 - gain


class Motion:
    __slots__ = ("_cut_end", "_expected", "_scale_variance", "aspect", "height", "x", "y")

    def __init__(self, first: Sighting) -> None:
        _, _, width, height = first.box
        self.x, self.y = _Axis(first.x, _X_NOISE, _X_SPEED), _Axis(first.y, _Y_NOISE, _Y_SPEED)
        self.height, self.aspect = height, width / height
        self._scale_variance = _SCALE_NOISE**2
        self._cut_end = first.cut_end
        self._expected = (1.0, 1.0, 1.0, 0.0)
        """The variances of the next box's x, y and log height, and what it costs that they are so wide."""

    def box_in(self, seconds: float) -> Box:
        width = self.height * self.aspect
        x, y = self.x.position + self.x.speed * seconds, self.y.position + self.y.speed * seconds
        return x - width / 2, y - self.height / 2, width, self.height

    def predict(self, seconds: float, gate: float) -> tuple[float, float, float, float]:
        """Moves on. Gives the least and greatest x, then y, of a centre that costs under `gate`."""
        y_drift, scale_drift = (_CUT_Y_DRIFT, _CUT_SCALE_DRIFT) if self._cut_end else (_Y_DRIFT, _SCALE_DRIFT)
        x_variance, y_variance = self.x.predict(seconds, _X_DRIFT), self.y.predict(seconds, y_drift)
        self._scale_variance += scale_drift * scale_drift * seconds
        scale_variance = self._scale_variance + _SCALE_NOISE**2
        spread = math.log(x_variance * y_variance * scale_variance / _LEAST_SPREAD)
        area = (self.height * max(1.0, self.aspect * (_CUT_SIZE if self._cut_end else 1.0))) ** 2
        self._expected = x_variance * area, y_variance * area, scale_variance, spread
        room = (gate - spread) * area if spread < gate else 0.0
        across, down = math.sqrt(room * x_variance), math.sqrt(room * y_variance)
        x, y = self.x.position, self.y.position
        return x - across, x + across, y - down, y + down

    def cost(self, sighting: Sighting) -> float:
        """Twice the negative log-likelihood of a box under the prediction."""
        y, height = self._whole(sighting) if sighting.cut_side else (sighting.y, sighting.box[3])
        across, down, grown = (
            sighting.x - self.x.position,
            y - self.y.position,
            math.log(height / self.height),
        )
        x_variance, y_variance, scale_variance, spread = self._expected
        scale_cost = grown * grown / scale_variance
        if scale_cost > _MOST_SCALE_COST and abs(grown) < _LARGEST_JUMP:
            scale_cost = _MOST_SCALE_COST
        return across * across / x_variance + down * down / y_variance + scale_cost + spread

    def correct(self, sighting: Sighting) -> None:
        _, _, width, shown = sighting.box
        y, height = self._whole(sighting) if sighting.cut_side else (sighting.y, shown)
        noise_factor = 1.0 if sighting.strong else _WEAK_VARIANCE
        self.x.correct(sighting.x, noise_factor)
        self.y.correct(y, noise_factor)
        gain = self._scale_variance / (self._scale_variance + _SCALE_NOISE**2 * noise_factor)
        self._scale_variance *= 1 - gain
        self.height *= (height / self.height) ** gain
        if not sighting.cut_side or width > self.aspect * shown:
            self.aspect += gain * (width / shown - self.aspect)
        self._cut_end = sighting.cut_end

    def take_height(self, sighting: Sighting) -> float:
        """Takes a box as showing more of the object, not as its moving. Gives the shift of the centre."""
        shift = self._explained(sighting)
        self.y.position += shift
        self.height = sighting.box[3]
        return shift

    def rescale(self, across: float, down: float) -> None:
        for axis, factor in ((self.x, across), (self.y, down)):
            axis.position *= factor
            axis.speed *= factor
        self.height *= down

    def _whole(self, sighting: Sighting) -> tuple[float, float]:
        """The centre's y and the height of an object at the side, of which a leg may be all that shows."""
        _, _, width, height = sighting.box
        if width < _SLIVER * self.aspect * self.height and height < self.height:
            return sighting.y - self._explained(sighting), self.height
        return sighting.y, height

    def _explained(self, sighting: Sighting) -> float:
        """How much of a box's offset in y needs no movement, as one of the two is a part of the other."""
        slack = abs(self.height - sighting.box[3]) / 2
        return min(max(sighting.y - self.y.position, -slack), slack)
