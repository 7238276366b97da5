"""One object followed through time, by a constant-velocity Kalman filter in seconds of stream time.

The arithmetic is on plain floats: for a few dozen objects that is several times quicker than NumPy.
Noise is measured in object sizes, so that one set of constants serves near and far objects alike.
"""

from __future__ import annotations

import math
from typing import Any

from hogd.core.values import Anchor

Box = tuple[float, float, float, float]

# Standard deviations: of a detection, of a new object's speed (a second), and of its change in a second.
_X_NOISE, _X_SPEED, _X_DRIFT = 0.06, 1.2, 0.35
_Y_NOISE, _Y_SPEED, _Y_DRIFT = 0.07, 0.6, 0.1
# The same for the logarithm of the height, which has no speed.
_SCALE_NOISE, _SCALE_DRIFT = 0.09, 0.1
# A weak box is less well placed: its variance is this many times a strong one's.
_WEAK_VARIANCE = 2.0
_BELOW_CENTRE = {"feet": 0.5, "centre": 0.0, "head": -0.5}  # in heights


class _Axis:
    """Position in pixels and speed along one axis, with their covariance in object sizes."""

    __slots__ = ("covariance", "drift", "noise", "position", "speed", "speed_variance", "variance")

    def __init__(self, position: float, noise: float, speed: float, drift: float) -> None:
        self.position, self.speed = position, 0.0
        self.noise, self.drift = noise * noise, drift * drift
        self.variance, self.covariance, self.speed_variance = self.noise, 0.0, speed * speed

    def predict(self, seconds: float) -> float:
        """Moves on, and gives the variance of the next detection's position."""
        gained = self.drift * seconds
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


class Track:
    __slots__ = (
        "_first",
        "_scale_variance",
        "_votes",
        "_x",
        "_y",
        "aspect",
        "born",
        "box",
        "evidence",
        "frame",
        "height",
        "id",
        "label",
        "score",
        "seen",
        "seen_clearly",
    )

    def __init__(self, box: Box, score: float, label: str, pts: float, frame: int) -> None:
        x, y, width, height = box
        self.id = -1
        """Given when the track is confirmed."""
        self.label = label
        """The class that it has had most."""
        self._votes = {label: 1}
        self.box, self.score, self.frame = box, score, frame
        """Of its latest detection."""
        self.evidence = 0.0
        """Towards being confirmed."""
        self.born = self.seen = self.seen_clearly = pts
        self.height, self.aspect = height, width / height
        self._x = _Axis(x + width / 2, _X_NOISE, _X_SPEED, _X_DRIFT)
        self._y = _Axis(y + height / 2, _Y_NOISE, _Y_SPEED, _Y_DRIFT)
        self._scale_variance = _SCALE_NOISE**2
        self._first = (*self.centre, height)

    def point(self, anchor: Anchor) -> tuple[float, float]:
        return self._x.position, self._y.position + _BELOW_CENTRE[anchor] * self.height

    def first_point(self, anchor: Anchor) -> tuple[float, float]:
        x, y, height = self._first
        return x, y + _BELOW_CENTRE[anchor] * height

    def described(self) -> dict[str, Any]:
        """An event's fields. None is named `frame`, by which programs tell frames from events."""
        box = [round(side, 2) for side in self.box]
        return {"track": self.id, "label": self.label, "box": box, "box_frame": self.frame}

    def vote(self, label: str) -> None:
        votes = self._votes[label] = self._votes.get(label, 0) + 1
        if votes > self._votes[self.label]:
            self.label = label

    @property
    def origin(self) -> tuple[float, float]:
        """Where the feet were first seen."""
        return self.first_point("feet")

    @property
    def foot(self) -> tuple[float, float]:
        return self._x.position, self._y.position + self.height / 2

    @property
    def centre(self) -> tuple[float, float]:
        return self._x.position, self._y.position

    @property
    def speed(self) -> float:
        """In its own heights a second."""
        return math.hypot(self._x.speed, self._y.speed) / self.height

    def box_in(self, seconds: float) -> Box:
        """Where the object should be, this long after the last frame."""
        width = self.height * self.aspect
        x, y = self._x.position + self._x.speed * seconds, self._y.position + self._y.speed * seconds
        return x - width / 2, y - self.height / 2, width, self.height

    def predict(self, seconds: float) -> tuple[float, ...]:
        """Moves on. Gives the expected centre and log height, their inverse variances, and a base cost."""
        x_variance, y_variance = self._x.predict(seconds), self._y.predict(seconds)
        self._scale_variance += _SCALE_DRIFT**2 * seconds
        scale_variance = self._scale_variance + _SCALE_NOISE**2
        size = self.height * self.aspect if self.aspect > 1 else self.height
        return (
            self._x.position,
            self._y.position,
            math.log(self.height),
            1 / (x_variance * size * size),
            1 / (y_variance * size * size),
            1 / scale_variance,
            math.log(x_variance * y_variance * scale_variance / (_X_NOISE * _Y_NOISE * _SCALE_NOISE) ** 2),
        )

    def correct(self, box: Box, score: float, pts: float, strong: bool) -> None:
        x, y, width, height = box
        noise_factor = 1.0 if strong else _WEAK_VARIANCE
        self._x.correct(x + width / 2, noise_factor)
        self._y.correct(y + height / 2, noise_factor)
        gain = self._scale_variance / (self._scale_variance + _SCALE_NOISE**2 * noise_factor)
        self._scale_variance *= 1 - gain
        self.height *= (height / self.height) ** gain
        self.aspect += gain * (width / height - self.aspect)
        self.seen, self.box, self.score = pts, box, score
        if strong:
            self.seen_clearly = pts

    def rescale(self, across: float, down: float) -> None:
        """Follows a change in the frame's size."""
        for axis, factor in ((self._x, across), (self._y, down)):
            axis.position *= factor
            axis.speed *= factor
        self.height *= down
        self._first = (self._first[0] * across, self._first[1] * down, self._first[2] * down)
