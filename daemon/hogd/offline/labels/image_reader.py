"""Decodes the pictures of a labelled set, exactly as a stream's are decoded."""

from __future__ import annotations

import logging
from collections.abc import Iterator

from hogd.capture.sources import open_source
from hogd.capture.stills import read_frame
from hogd.config.loading import make_stream
from hogd.core.errors import InputError
from hogd.core.values import Frame
from hogd.offline.labels.labelled_set import FrameLabels, LabelledSet

log = logging.getLogger(__name__)


def labelled_frames(labelled: LabelledSet) -> Iterator[tuple[Frame, FrameLabels]]:
    """Every picture in order, upright, with its labels."""
    require_pictures(labelled)
    frames = _sequence(labelled) if labelled.sequence else _stills(labelled)
    return _with_labels(frames, labelled)


def require_pictures(labelled: LabelledSet) -> None:
    """Fails at once, where decoding would fail part of the way through."""
    if labelled.sequence and labelled.footage is None:
        raise InputError(
            f"{labelled.path} needs its footage beside it: one video, one of the same name, or a folder img1"
        )
    missing = [place for place, image in enumerate(labelled.images) if not image.is_file()]
    if missing:
        others = f", nor are {len(missing) - 1} more" if len(missing) > 1 else ""
        image = labelled.images[missing[0]]
        raise InputError(f"{labelled.path}, images[{missing[0]}]: {image} is not there{others}")


def _with_labels(frames: Iterator[Frame], labelled: LabelledSet) -> Iterator[tuple[Frame, FrameLabels]]:
    outside = 0
    for frame in frames:
        labels = labelled.at(frame.index)
        outside += sum(each.role == "object" and each.lies_outside(frame.size) for each in labels.annotations)
        if outside and frame.index == len(labelled.frames) - 1:
            log.warning(
                "%s: %d boxes lie wholly outside their pictures; were those resized?", labelled.path, outside
            )
        yield frame, labels


def _stills(labelled: LabelledSet) -> Iterator[Frame]:
    for index, path in enumerate(labelled.images):
        frame = read_frame(path, index)
        stated = labelled.image_sizes[index] if labelled.image_sizes else None
        if stated and stated != frame.size:
            raise InputError(
                f"{labelled.path}, images[{index}]: the labels are for {stated} pixels, but {path} has "
                f"{frame.size}; was it resized or rotated?"
            )
        yield frame


def _sequence(labelled: LabelledSet) -> Iterator[Frame]:
    assert labelled.footage is not None
    count = 0
    with open_source(make_stream(source=str(labelled.footage), frame_rate=labelled.rate)) as source:
        for frame in source.frames():
            count = frame.index + 1
            yield frame
    if count < len(labelled.frames):
        raise InputError(
            f"{labelled.path} labels frame {len(labelled.frames)}, but {labelled.footage} has {count} frames"
        )
