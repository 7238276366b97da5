"""Detections of made-up people, for the tracker and all that follows it."""

import numpy as np

from hogd.analytics.regions import Regions
from hogd.analytics.tracker import Tracker
from hogd.core.values import Detections, Size

SIZE = Size(1000, 500)


def person(x, y=400, height=100, score=0.99, label="person"):
    """With the feet at x, y."""
    return (x - 0.2 * height, y - height, 0.4 * height, height), score, label


def found(*people):
    if not people:
        return Detections.empty()
    boxes, scores, labels = zip(*people, strict=True)
    return Detections(np.array(boxes, np.float32), np.array(scores, np.float32), labels)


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
