"""Turns the edge monitor's reports into events that say whether the camera can see."""

from __future__ import annotations

from collections import Counter, deque

from hogd.engine.edge_report import EdgeReport, View
from hogd.values import Event

FROZEN = "frozen"

_SECONDS_TO_RAISE = 4.5
_SECONDS_TO_CHANGE = 6.5
_SECONDS_TO_RECOVER = 2.5
_REPORTS_KEPT = 16


class CameraHealth:
    """A camera has at most one fault at a time. Each is announced once, and so is its end."""

    def __init__(self) -> None:
        self._freeze = _Freeze()
        self._findings: deque[tuple[float, str]] = deque(maxlen=_REPORTS_KEPT)
        self._fault: str | None = None
        self._since = 0.0

    def update(self, report: EdgeReport) -> list[Event]:
        frozen = self._freeze.update(report)
        # A covered lens gives a still picture too, so what the view shows comes first.
        looks_fine = report.view in (View.CLEAR, View.UNKNOWN)
        if looks_fine and frozen and self._fault is None:
            self._findings.clear()
            return self._raise(FROZEN, report.pts)
        finding: str = report.view
        if looks_fine and self._fault == FROZEN:
            finding = FROZEN if frozen else View.CLEAR
        self._findings.append((report.pts, finding))

        if self._fault and set(self._last(_SECONDS_TO_RECOVER)) == {View.CLEAR}:
            fields = {"fault": self._fault, "duration": round(report.pts - self._since, 3)}
            self._fault = None
            return [Event("camera_recovered", report.pts, fields)]
        recent = self._last(_SECONDS_TO_CHANGE if self._fault else _SECONDS_TO_RAISE)
        if recent and not {View.CLEAR, View.UNKNOWN, self._fault} & set(recent):
            return self._raise(str(Counter(recent).most_common(1)[0][0]), report.pts)
        return []

    def _raise(self, fault: str, pts: float) -> list[Event]:
        if self._fault is None:
            self._since = pts
        self._fault = fault
        return [Event(f"camera_{fault}", pts)]

    def _last(self, seconds: float) -> list[str]:
        """The findings that span the last `seconds`, newest first. Empty if there are too few yet."""
        now, found = self._findings[-1][0], []
        for pts, finding in reversed(self._findings):
            found.append(finding)
            if now - pts >= seconds and len(found) >= 3:
                return found
        return []


_STILL = 0.02
_NOISY = 0.15
_MOTION = 0.001
_SECONDS_TO_FREEZE = 6.5


class _Freeze:
    def __init__(self) -> None:
        self._reports: deque[EdgeReport] = deque(maxlen=_REPORTS_KEPT)
        self._frozen = False

    def update(self, report: EdgeReport) -> bool:
        self._reports.append(report)
        reports = list(self._reports)
        if self._frozen:
            self._frozen = report.motion < _MOTION and not all(r.noise > _NOISY for r in reports[-3:])
            return self._frozen
        before = [r for r in reports if report.pts - r.pts > _SECONDS_TO_FREEZE][-4:-1]
        since = [r for r in reports if report.pts - r.pts <= _SECONDS_TO_FREEZE]
        self._frozen = (
            len(before) == 3
            and all(r.noise > _NOISY for r in before)
            and all(r.noise < _STILL and not r.motion for r in since)
        )
        return self._frozen
