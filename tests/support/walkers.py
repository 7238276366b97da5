"""Detections of made-up people, for the tracker and all that follows it."""

import numpy as np

from hogd.analytics.regions import Regions
from hogd.analytics.tracker import Tracker
from hogd.core.values import Detections, Size

SIZE = Size(1000, 500)


def person(x, y=400, height=100, score=0.99, label="person"):
    """With the feet at x, y."""
    return (x - 0.2 * height, y - height, 0.4 * height, height), score, label


def clipped(each):
    """As a detector gives it: only what is in the frame."""
    (x, y, width, height), *rest = each
    left, top = max(x, 0), max(y, 0)
    return (left, top, min(x + width, SIZE.width) - left, min(y + height, SIZE.height) - top), *rest


def dressed(each, outfit):
    """With an appearance vector, which differs from that of any other outfit."""
    return *each, np.eye(48, dtype=np.float32)[outfit]


def found(*people):
    if not people:
        return Detections.empty()
    boxes, scores, labels, *looks = zip(*people, strict=True)
    appearance = np.array(looks[0]) if looks else None
    return Detections(
        np.array(boxes, np.float32), np.array(scores, np.float32), labels, appearance=appearance
    )


def walk(*waypoints, rate=10):
    """Waypoints are (seconds, x, y). Gives (pts, people) for one person."""
    times, xs, ys = zip(*waypoints, strict=True)
    for index in range(round(times[0] * rate), round(times[-1] * rate) + 1):
        pts = index / rate
        yield pts, [person(np.interp(pts, times, xs), np.interp(pts, times, ys))]


class Scene:
    def __init__(self, lines=(), zones=(), min_score=0.5):
        self.tracker = Tracker(dict.fromkeys(("person", "dog", "car", "truck"), min_score))
        self.regions = Regions(lines, zones)
        self.events = []
        self.pts = 0
        self.frames = []

    def show(self, pts, people, size=SIZE):
        """Gives the track of each published box."""
        self.pts = pts
        tracked = self.tracker.update(found(*people), pts, size, len(self.frames))
        self.frames.append(tracked.detections)
        self.events += self.regions.update(tracked, pts, size)
        return tracked.detections.tracks.tolist()

    def play(self, frames):
        return [self.show(pts, people) for pts, people in frames]

    def end(self):
        self.events += self.regions.close(self.tracker.end_all(), self.pts, "stream_ended")
        return self.events
