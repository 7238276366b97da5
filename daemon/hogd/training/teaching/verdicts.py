"""Decides which of a teacher's boxes a pupil may believe."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from hogd.analytics.boxes import covered_shares, overlaps
from hogd.core.values import Detections, Size
from hogd.offline.labels.labelled_set import Annotation, FrameLabels
from hogd.training.teaching.footage import LONGEST_GAP, Shot
from hogd.training.teaching.trails import Trail, link

Kind = Literal["seen", "filled", "doubtful", "flicker"]
"""The first two are objects, the third counts neither way, and the last is background."""

_SHORTEST_TRAIL = 3
_SURE_SHARE = 0.2
"""Of a trail's boxes, and two at least, must be sure for it to be an object."""
_OWN_SHARE, _OTHER_SHARE = 0.5, 0.2
"""Of a trail's scores, the taught class has over the first if it is one, and under the second if not."""
_TWIN, _HIDDEN = 0.4, 0.7
_AT_THE_EDGE = 0.01
_CUT_SHORT = 0.7


class Verdict(NamedTuple):
    box: np.ndarray
    kind: Kind
    trail: int
    score: float = 0.0

    @property
    def is_object(self) -> bool:
        return self.kind in ("seen", "filled")


@dataclass(frozen=True)
class Standard:
    label: str
    threshold: float
    """The teacher's own."""

    @property
    def weak(self) -> float:
        return self.threshold / 3

    @property
    def sure(self) -> float:
        return self.threshold + 0.3 * (1 - self.threshold)


def judge(
    shots: Sequence[Shot], found: Sequence[Detections], standard: Standard, min_height: float | None
) -> list[list[Verdict]]:
    """A list for each shot. `found` has every class, as a car is now and then called a truck."""
    verdicts: list[list[Verdict]] = [[] for _ in shots]
    numbers = itertools.count()
    for _, members in itertools.groupby(range(len(shots)), lambda index: shots[index].clip):
        clip = list(members)
        times = [shots[index].pts for index in clip]
        for trail in link([found[index] for index in clip], times):
            for frame, verdict in _along(trail, next(numbers), times, standard):
                verdicts[clip[frame]].append(verdict)
    whole = whole_objects(shots, verdicts)
    aspect = float(np.median(whole[:, 2] / whole[:, 3])) if len(whole) else None
    return [
        list(_in_context(own, shot.size, aspect, min_height or 0, standard))
        for shot, own in zip(shots, verdicts, strict=True)
    ]


def labels_of(verdicts: Sequence[Verdict], label: str) -> FrameLabels:
    return FrameLabels(
        tuple(
            Annotation(tuple(each.box.tolist()), label, "object" if each.is_object else "ignored", each.trail)
            for each in verdicts
            if each.kind != "flicker"
        )
    )


def whole_objects(shots: Sequence[Shot], verdicts: Sequence[Sequence[Verdict]]) -> np.ndarray:
    """The boxes that no edge of the frame cuts; or all, if it cuts every one."""
    objects = [
        (each.box, shot.size)
        for shot, own in zip(shots, verdicts, strict=True)
        for each in own
        if each.is_object
    ]
    whole = [box for box, size in objects if not cut_sides(box, size).any()]
    return np.reshape(whole or [box for box, _ in objects], (-1, 4))


def cut_sides(box: np.ndarray, size: Size) -> np.ndarray:
    """Whether an edge of the frame limits its width, and its height."""
    return np.asarray(np.minimum(box[:2], size - box[:2] - box[2:]) < _AT_THE_EDGE * np.array(size))


def _along(
    trail: Trail, number: int, times: Sequence[float], standard: Standard
) -> Iterator[tuple[int, Verdict]]:
    scores = np.array([each.score for each in trail])
    own = np.array([each.label == standard.label for each in trail])
    share, sure = scores[own].sum() / scores.sum(), np.count_nonzero(scores >= standard.sure)
    can_follow = len(times) >= _SHORTEST_TRAIL
    if share < _OTHER_SHARE:
        return
    if can_follow and len(trail) < _SHORTEST_TRAIL and not sure:
        # At either end of a clip, the rest of the trail may lie beyond it.
        inside = trail[0].frame > 0 and trail[-1].frame < len(times) - 1
        brief: Kind = "flicker" if inside else "doubtful"
        yield from ((each.frame, Verdict(each.box, brief, number, each.score)) for each in trail)
        return
    believed = share > _OWN_SHARE and sure >= max(1 + can_follow, _SURE_SHARE * len(trail))
    clear = [each for each in trail if believed and each.score >= standard.threshold]
    bridged = {
        frame
        for before, after in itertools.pairwise(clear)
        if after.pts - before.pts <= LONGEST_GAP
        for frame in range(before.frame + 1, after.frame)
    }
    frames = range(trail[0].frame, trail[-1].frame + 1)
    sighted = {each.frame: each for each in trail}
    sides = np.transpose([each.box for each in trail])
    known = [each.pts for each in trail]
    boxes = np.transpose([np.interp(times[frames.start : frames.stop], known, side) for side in sides])
    for frame, box in zip(frames, boxes, strict=True):
        score = sighted[frame].score if frame in sighted else 0.0
        kind: Kind = "filled" if frame in bridged else "doubtful"
        if believed and score >= standard.threshold:
            kind = "seen" if sighted[frame].label == standard.label else "filled"
        yield frame, Verdict(box, kind, number, score)


def _in_context(
    verdicts: Sequence[Verdict], size: Size, aspect: float | None, min_height: float, standard: Standard
) -> Iterator[Verdict]:
    seen = np.reshape([each.box for each in verdicts if each.kind == "seen"], (-1, 4))
    for each in verdicts:
        twin = (overlaps(each.box[None], seen) > _TWIN).any()
        hidden = (covered_shares(each.box[None], seen) > _HIDDEN).any()
        if not each.is_object:
            # A weak box on a part of an object excuses nothing: the pupil must learn to box the whole.
            if each.score >= standard.threshold or not (twin or hidden):
                yield each
            continue
        shape = each.box[2] / each.box[3] / aspect if aspect else 1
        cut_short = (cut_sides(each.box, size) & (np.array([shape, 1 / shape]) < _CUT_SHORT)).any()
        unfair = cut_short or each.box[3] < 0.85 * min_height or (each.kind == "filled" and hidden)
        yield each._replace(kind="doubtful") if unfair else each
