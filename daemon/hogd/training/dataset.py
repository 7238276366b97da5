"""The pictures to learn from: labelled sets, backgrounds and crops, read into one form."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from hogd.capture.sources import open_source
from hogd.capture.stills import list_images, read_image
from hogd.config.stream import StreamConfig
from hogd.core.errors import InputError
from hogd.core.values import Pixels, Size
from hogd.offline.labels.image_reader import labelled_frames
from hogd.offline.labels.labelled_set import NOBODY, Annotation, FrameLabels, LabelledSet
from hogd.training.progress import progress

log = logging.getLogger(__name__)

MAX_PIXELS = 1 << 30
"""Of one source. A larger one is thinned out evenly."""

_LARGEST_CROP_SIDE = 256
_FEATHER = 0.03


class Picture(NamedTuple):
    image: Pixels
    labels: FrameLabels = NOBODY


@dataclass(frozen=True, eq=False)
class Source:
    """The pictures behind one path on the command line."""

    path: Path
    kind: Literal["labelled", "backgrounds", "crops"]
    pictures: tuple[Picture, ...]
    in_sequence: bool = False

    @property
    def boxes(self) -> np.ndarray:
        return np.concatenate([np.empty((0, 4)), *(picture.labels.boxes for picture in self.pictures)])

    def split(self, share: float) -> tuple[Source, Source]:
        """The part to train on, and the part to hold out.

        Runs of neighbours are held out, as neighbours are often near copies: a video's end, and the end of
        every run of a hundred stills.
        """
        count = len(self.pictures)
        run = count if self.in_sequence else min(count, 100)
        held = np.arange(count) % run >= run - int(share * run)
        train, test = ([self.pictures[i] for i in np.flatnonzero(mask)] for mask in (~held, held))
        return replace(self, pictures=tuple(train)), replace(self, pictures=tuple(test))


def read_labelled(labelled: LabelledSet) -> Source:
    """A video ends with its labels. The rest is more often unlabelled than empty."""
    pairs = takewhile(lambda pair: pair[0].index < len(labelled.frames), labelled_frames(labelled))
    pictures = (Picture(frame.image, _in_view(labels, frame.size)) for frame, labels in pairs)
    return Source(labelled.path, "labelled", _within_memory(pictures, labelled.path), labelled.sequence)


def _in_view(labels: FrameLabels, size: Size) -> FrameLabels:
    return FrameLabels(tuple(each for each in labels.annotations if not each.lies_outside(size)))


def read_backgrounds(path: Path) -> Source:
    """A video, an image or a folder of images with none of the objects in it."""
    with open_source(StreamConfig(source=str(path.absolute()))) as source:
        pictures = _within_memory((Picture(frame.image) for frame in source.frames()), path)
    if not pictures:
        raise InputError(f"{path} holds no picture")
    return Source(path, "backgrounds", pictures, in_sequence=not path.is_dir())


def read_crops(folder: Path, fill: float, aspect: float | None, label: str) -> Source:
    """Each image has one object at its centre, `fill` of its height tall.

    `aspect` is the objects' width over their height. None: that of each image.
    """

    def read(path: Path) -> Picture:
        image = read_image(path)
        shrink = min(1.0, _LARGEST_CROP_SIDE / max(image.shape))
        size = [max(1, round(side * shrink)) for side in image.shape[::-1]]
        tall = fill * size[1]
        wide = min(tall * aspect, size[0]) if aspect else fill * size[0]
        box = ((size[0] - wide) / 2, (size[1] - tall) / 2, wide, tall)
        shrunk = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        return Picture(np.asarray(shrunk, np.uint8), FrameLabels((Annotation(box, label),)))

    return Source(folder, "crops", _within_memory(map(read, list_images(folder)), folder))


def with_surroundings(crops: Source, scenery: Sequence[Picture], random: np.random.Generator) -> Source:
    """Sets each crop into a background. Otherwise the smeared border of a crop would give the object away."""
    chosen = random.integers(len(scenery), size=len(crops.pictures))
    pictures = (
        _inset(crop, scenery[i].image, random) for crop, i in zip(crops.pictures, chosen, strict=True)
    )
    return replace(crops, pictures=tuple(pictures))


def _inset(crop: Picture, scenery: Pixels, random: np.random.Generator) -> Picture:
    height, width = crop.image.shape
    (annotation,) = crop.labels.annotations
    x, y, box_width, box_height = annotation.box
    margin = round(max(box_width, box_height) / 2)
    rows, columns = (
        _reflected(random.integers(side) + np.arange(needed + 2 * margin), side)
        for side, needed in zip(scenery.shape, crop.image.shape, strict=True)
    )
    canvas = scenery[np.ix_(rows, columns)].astype(np.float32)
    canvas += (crop.image.mean() - canvas.mean()) / 2
    fades = [np.minimum(np.arange(side) + 1, side - np.arange(side)) for side in (height, width)]
    opacity = np.minimum(np.minimum.outer(*fades) / (_FEATHER * max(height, width)), 1)
    inside = canvas[margin : margin + height, margin : margin + width]
    inside += opacity * (crop.image - inside)
    moved = annotation._replace(box=(x + margin, y + margin, box_width, box_height))
    return Picture(canvas.clip(0, 255).astype(np.uint8), FrameLabels((moved,)))


def _reflected(positions: np.ndarray, side: int) -> np.ndarray:
    return np.minimum(positions % (2 * side), (-1 - positions) % (2 * side))


def _within_memory(pictures: Iterable[Picture], path: Path) -> tuple[Picture, ...]:
    kept: list[Picture] = []
    stride, pixels = 1, 0
    for index, picture in enumerate(progress(pictures, f"reading {path.name}")):
        if index % stride == 0:
            kept.append(picture._replace(image=picture.image.copy()))
            pixels += picture.image.size
        if pixels > MAX_PIXELS:
            kept, stride = kept[::2], stride * 2
            pixels = sum(each.image.size for each in kept)
    if stride > 1:
        log.warning("%s is over the limit of %d pixels; using one picture in %d", path, MAX_PIXELS, stride)
    return tuple(kept)
