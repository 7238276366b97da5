"""Line counts from labels, by plain geometry that shares no code with hogd's, and from the tracker."""

from collections import Counter

from hogd.analytics.lines import Line
from hogd.analytics.regions import Regions
from hogd.analytics.tracker import Tracker
from hogd.core.values import Detections
from hogd.offline.evaluation.findings import labels_in

PETS_LINES = {
    "west": ((0.3, 0.0), (0.3, 1.0)),
    "middle": ((0.5, 0.0), (0.5, 1.0)),
    "east": ((0.7, 0.0), (0.7, 1.0)),
    "far east": ((0.85, 0.0), (0.85, 1.0)),
    "level": ((0.0, 0.5), (1.0, 0.5)),
    "slanted": ((0.2, 0.2), (0.9, 0.8)),
    "short": ((0.6, 0.3), (0.6, 0.55)),
}


def _turn(a, b, c):
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def labelled_counts(labelled, lines, size):
    """Every step of a labelled foot point through a line, however short."""
    counts, feet = Counter(), {}
    for frame in labelled.frames:
        for person, (x, y, width, height) in zip(frame.ids.tolist(), frame.boxes.tolist(), strict=True):
            foot = ((x + width / 2) / size.width, (y + height) / size.height)
            before, feet[person] = feet.get(person, foot), foot
            for name, (start, end) in lines.items():
                on_right = _turn(start, end, foot) < 0
                between_ends = _turn(before, foot, start) * _turn(before, foot, end) <= 0
                if on_right != (_turn(start, end, before) < 0) and between_ends:
                    counts[name, "right" if on_right else "left"] += 1
    return counts


def tracked_counts(findings, lines, min_score, every=1):
    tracker = Tracker(dict.fromkeys(labels_in(findings), min_score))
    regions = Regions([Line(name, *ends) for name, ends in lines.items()])
    events = []
    for index, (pts, size) in sorted(findings.moments.items())[::every]:
        tracked = tracker.update(findings.detections.get(index, Detections.empty()), pts, size)
        events += regions.update(tracked, pts, size)
    events += regions.close(tracker.end_all(), pts, "stream_ended")
    return Counter((event.fields["line"], event.fields["direction"]) for event in events)


def count_error(counts, truth):
    """Too many on one line or in one direction does not make up for too few on another."""
    return sum(abs(counts[key] - truth[key]) for key in {*counts, *truth}) / truth.total()
