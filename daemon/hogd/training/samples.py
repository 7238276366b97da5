"""The windows that the head learns from, and how often each is drawn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hogd.models.hog import HogModel
from hogd.offline.labels.labelled_set import Boxes, FrameLabels
from hogd.training.dataset import Source
from hogd.training.geometry import windows_round
from hogd.training.image_bank import Views
from hogd.training.mining import Mined
from hogd.training.random_draws import RandomDraws

ABSENT, OBJECT, ROUGH, EXCUSED = range(4)
"""Kinds of box. A rough one is a crop's, whose width is a guess. An excused one is ignored, or a crowd."""

_NEAREST_BOXES = 12
_RANDOM_WINDOWS = 8
_EASY = 0.015
"""How often a window that the head gets right is drawn, beside one that it gets wrong."""


class Truth(NamedTuple):
    """What is in and near each view, in the view's own units: its centre is 0 and its sides are 1."""

    boxes: Tensor
    """(N, M, 4): centre x, centre y, width and height."""
    kinds: Tensor
    """(N, M)."""
    complete: Tensor
    """(N,): it is certain that no object is left unlabelled."""

    def take(self, rows: Tensor | slice) -> Truth:
        return Truth(*(field[rows] for field in self))


class Samples:
    """Pictures are numbered through all the sources, in order. `mined` has one entry for each source."""

    def __init__(
        self, sources: Sequence[Source], mined: Sequence[Iterable[Mined]], model: HogModel, draws: RandomDraws
    ) -> None:
        self._draws = draws
        self._list_boxes(sources)
        objects, candidates, object_weights, candidate_weights = [], [], [], []
        first = 0
        for source, found in zip(sources, mined, strict=True):
            for index, picture in enumerate(source.pictures, first):
                objects.append((index, windows_round(picture.labels.boxes, model)))
            object_weights.append(_object_weights(source))
            windows = [(first + each.picture, each.windows) for each in found]
            if source.kind != "crops":
                windows += self._anywhere(source, first, model)
            candidates += windows
            candidate_weights.append(_candidate_weights(source, sum(len(rows) for _, rows in windows)))
            first += len(source.pictures)
        self.objects, self.candidates = self._views(objects), self._views(candidates)
        self._object_weights = self._tensor(np.concatenate(object_weights))
        self._candidate_weights = self._tensor(np.concatenate(candidate_weights))
        self.errors = torch.full_like(self._candidate_weights, _EASY)
        """How wrong the head last was about each candidate, from 0 to 1."""

    def draw_objects(self, count: int) -> Views:
        return self.objects.take(self._draws.pick(self._object_weights, count))

    def draw_candidates(self, count: int) -> Views:
        return self.candidates.take(self._draws.pick(self._candidate_weights * (self.errors + _EASY), count))

    def truth(self, views: Views) -> Truth:
        boxes, kinds = self._boxes[views.pictures], self._kinds[views.pictures]
        centres = (boxes[..., :2] - views.centres[:, None]) / views.sizes[:, None]
        sizes = boxes[..., 2:] / views.sizes[:, None].abs()
        boxes = torch.cat([centres, sizes], -1)
        if kinds.shape[1] > _NEAREST_BOXES:
            gaps = (centres.abs() - sizes / 2).amax(-1).masked_fill(kinds == ABSENT, torch.inf)
            nearest = gaps.topk(_NEAREST_BOXES, largest=False).indices
            boxes, kinds = boxes.take_along_dim(nearest[..., None], 1), kinds.gather(1, nearest)
        return Truth(boxes, kinds, self._complete[views.pictures])

    def _list_boxes(self, sources: Sequence[Source]) -> None:
        listed = [(source.kind, picture.labels) for source in sources for picture in source.pictures]
        most = max(1, *(len(labels.annotations) for _, labels in listed))
        boxes, kinds = np.ones((len(listed), most, 4)), np.full((len(listed), most), ABSENT)
        for row, (kind, labels) in enumerate(listed):
            for column, (box, _, role, _) in enumerate(labels.annotations):
                boxes[row, column] = box
                kinds[row, column] = EXCUSED if role != "object" else ROUGH if kind == "crops" else OBJECT
        boxes[..., :2] += boxes[..., 2:] / 2
        self._boxes, self._kinds = self._tensor(boxes), self._tensor(kinds).long()
        self._complete = self._tensor(np.array([kind == "backgrounds" for kind, _ in listed])).bool()

    def _anywhere(self, source: Source, first: int, model: HogModel) -> list[tuple[int, Boxes]]:
        """Random windows, as a quiet picture gives the linear stage nothing to pass on."""
        window = np.array(model.descriptor.window)
        places = self._draws.uniform(0, 1, len(source.pictures), _RANDOM_WINDOWS, 3).cpu().numpy()
        result = []
        for index, (picture, place) in enumerate(zip(source.pictures, places, strict=True), first):
            frame = np.array(picture.image.shape[::-1])
            sizes = window * max(1.0, min(frame / window)) ** place[:, 2:]
            result.append((index, np.hstack([place[:, :2] * frame - sizes / 2, sizes])))
        return result

    def _views(self, windows: Sequence[tuple[int, Boxes]]) -> Views:
        pictures = np.concatenate([np.full(len(rows), index) for index, rows in windows])
        boxes = self._tensor(np.concatenate([rows for _, rows in windows]))
        return Views(self._tensor(pictures).long(), boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:])

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self._draws.device)


def _object_weights(source: Source) -> np.ndarray:
    """A thousand frames of one object teach less than a thousand objects. No source drowns the rest."""
    labels: list[FrameLabels] = [picture.labels for picture in source.pictures]
    ids = [int(each) for frame in labels for each in frame.ids]
    seen = Counter(ids)
    weights = np.array([seen[each] ** -0.6 if each >= 0 else 1.0 for each in ids])
    return weights / np.sqrt(max(weights.sum(), 1))


def _candidate_weights(source: Source, count: int) -> np.ndarray:
    """A video's frames repeat much of their background."""
    return np.full(count, min(1.0, len(source.pictures) ** -0.5 * 8) if source.in_sequence else 1.0)
