"""A user's detection network, with all that is needed to feed it and to read it."""

from __future__ import annotations

import dataclasses
import functools
import re
import time
from pathlib import Path
from typing import Any

import numpy as np

from hogd.core.errors import InputError
from hogd.core.onnx_options import OnnxOptions
from hogd.core.values import Floats, Size
from hogd.models.model import Model
from hogd.models.onnx.files import SIDE_FILES, side_file
from hogd.models.onnx.layouts import LAYOUTS, Candidates, Preparation, logits_and_boxes
from hogd.models.onnx.names import class_names, listed_names, renamed
from hogd.models.onnx.recognition import recognise
from hogd.models.onnx.session import Outputs, Session, shared_session, shown_outputs

_USUAL_SIZE = Size(640, 640)
_DETR_SIZE = Size(1333, 800)
_LARGEST_SIDE = 4096
_STRAY_NANS = 0.04
"""Of an output. A few only lose their own boxes, but a YOLO's coarsest grid is a little more than this."""


class OnnxModel(Model):
    def __init__(self, path: Path, options: OnnxOptions) -> None:
        self.path = path
        self.session = session = shared_session(path, options.provider, options.threads)
        self.provider = session.provider
        self.size = _input_size(session, options)
        """Of the input. If `follows_shape`, the most that the longer and the shorter side may be."""
        outputs, seconds = self._try_out()
        self._seconds_a_pixel = seconds / (self.size.width * self.size.height)

        arrays = all(isinstance(array, np.ndarray) for array in outputs.values())
        from_transformers = arrays and logits_and_boxes(outputs)
        config, processor = (side_file(path, name) if from_transformers else {} for name in SIDE_FILES)
        given = options.names or listed_names(session.metadata.get("names") or config.get("id2label"))
        facts = {**session.metadata, "inputs": session.inputs, "model_type": str(config.get("model_type"))}
        try:
            reading = recognise(outputs, self.size, facts, len(given) if given else None, options.layout)
            names = class_names(given, reading.classes, path)
        except InputError as error:
            shapes = f"it takes {session.inputs} and gives the outputs {shown_outputs(outputs)}"
            raise InputError(f"{shapes}: {error}") from None
        self.names = renamed(names, options.rename)
        """By the network's number. A class with an empty name is never reported."""
        firsts: dict[str, int] = {}
        self._first_of_name = np.array([firsts.setdefault(name, n) for n, name in enumerate(self.names)])
        self.layout, self._read = reading.layout, reading.read
        layout = LAYOUTS[reading.layout]
        self.min_score, self.needs_suppression = layout.min_score, layout.needs_suppression
        self.preparation = _preparation(layout.preparation, session, processor, options)
        # DETR was trained on pictures of their own shape, and takes padding for part of the picture.
        self.follows_shape = self.layout == "detr" and session.fixed_sides == (None, None)
        if self.follows_shape and not options.size:
            self.size = _DETR_SIZE

    @functools.cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, self.names)))

    def seconds_for(self, size: Size) -> float:
        """One run, as measured at loading."""
        return self._seconds_a_pixel * size.width * size.height

    def candidates(self, picture: Floats, size: Size, lowest: float) -> Candidates:
        try:
            found = self._read(self.session.run(picture), size, len(self.names), lowest)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        if len(found.classes) and (last := found.classes.max()) >= len(self.names):
            raise InputError(
                f"{self.path} found the class numbered {last}, but it has {len(self.names)} names; "
                "set `names` under `onnx`"
            )
        valid = found.classes >= 0  # Lists of a fixed length are padded with -1.
        classes = self._first_of_name[found.classes[valid]]
        return Candidates(found.anchors[valid], found.deltas[valid], found.scores[valid], classes)

    def _try_out(self) -> tuple[Outputs, float]:
        """Shapes in a file are often left open, and a damaged network should fail now."""
        blank, seconds = np.full(self.session.shape_for(self.size), 0.5, np.float32), []
        for _ in range(2):  # The first run also allocates.
            began = time.perf_counter()
            outputs = self.session.run(blank)
            seconds.append(time.perf_counter() - began)
        # A sound network may divide by a blank picture's contrast.
        noise = np.random.default_rng(0).random(blank.shape, np.float32)
        if _has_many_nans(outputs) and _has_many_nans(self.session.run(noise)):
            raise InputError("its outputs are not numbers (NaN), so its weights are damaged")
        return outputs, min(seconds)


def _has_many_nans(outputs: Outputs) -> bool:
    arrays = (each for each in outputs.values() if isinstance(each, np.ndarray) and each.dtype.kind == "f")
    return any(np.isnan(array).sum() > _STRAY_NANS * array.size for array in arrays)


def _input_size(session: Session, options: OnnxOptions) -> Size:
    exported = [int(side) for side in re.findall(r"\d{1,6}", session.metadata.get("imgsz", ""))][::-1]
    usual = options.size or (exported if len(exported) == 2 and all(exported) else _USUAL_SIZE)
    size = Size(*(fixed or side for fixed, side in zip(session.fixed_sides, usual, strict=True)))
    if options.size and size != options.size:
        raise InputError(f"its input is {session.inputs}, so `size` cannot be {Size(*options.size)}")
    if max(size) > _LARGEST_SIDE:
        raise InputError(f"its input is {size}; the limit is {_LARGEST_SIDE}x{_LARGEST_SIDE}")
    return size


def _preparation(
    usual: Preparation, session: Session, processor: dict[str, Any], options: OnnxOptions
) -> Preparation:
    said: dict[str, Any] = {}
    if session.input_type is np.uint8:
        said = {"white": 255.0, "mean": Preparation.mean, "std": Preparation.std}
    elif processor.get("do_normalize") is False:
        said = {"mean": Preparation.mean, "std": Preparation.std}
    elif processor.get("do_normalize"):
        try:
            stated = OnnxOptions(mean=processor.get("image_mean"), std=processor.get("image_std"))
        except ValueError:
            raise InputError(f"{SIDE_FILES[1]} beside it has no valid image_mean and image_std") from None
        said = stated.model_dump(include={"mean", "std"}, exclude_none=True)
    keys = {field.name for field in dataclasses.fields(Preparation)}
    return dataclasses.replace(usual, **said | options.model_dump(include=keys, exclude_none=True))
