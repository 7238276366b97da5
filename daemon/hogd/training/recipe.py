"""What to train, and from what. Needs no PyTorch, so that a faulty recipe is refused at once."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

from hogd.core.detector_options import BODY
from hogd.core.errors import InputError
from hogd.core.values import MAX_FRAME_SIDE, Size
from hogd.engine.settings import SMALLEST_HEIGHT
from hogd.models.hog import HogModel
from hogd.offline.labels.labelled_set import LabelledSet, listed

NO_BODY = "none"


@dataclass(frozen=True)
class Recipe:
    """The fields are the options of `hogd train`."""

    labelled: tuple[LabelledSet, ...] = ()
    crops: tuple[Path, ...] = ()
    negatives: tuple[Path, ...] = ()
    validate: tuple[LabelledSet, ...] = ()
    taught: bool = False
    """A teacher's labels are learned too."""
    start: HogModel | None = None
    label: str | None = None
    descriptor: str | None = None
    window: Size | None = None
    crop_fill: float = 1.0
    min_height: float | None = None
    holdout: float = 0.1
    rounds: int = 2
    steps: int = 2000
    batch_size: int = 256
    near_steps: int = 0
    near_batch_size: int = 16
    body: str = BODY
    distil: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.start and (self.descriptor or self.window):
            raise InputError(
                "--from keeps that model's descriptor and window; leave out --descriptor and --window"
            )
        if self.min_height is not None and not SMALLEST_HEIGHT <= self.min_height <= MAX_FRAME_SIDE:
            raise InputError(
                f"--min-height is {self.min_height:g}; it must be {SMALLEST_HEIGHT} to {MAX_FRAME_SIDE}"
            )
        if math.isnan(self.holdout + self.crop_fill):
            raise InputError("--holdout and --crop-fill must be numbers")
        if not self.near_steps and (self.distil or self.body != BODY):
            raise InputError("--body and --distil are for the near stage; give --near-steps too")
        if self.start and self.start.near and self.body != BODY:
            raise InputError("--from goes on from that model's near stage; leave out --body")
        if self.adapts:
            self._check_adaptation()
        elif not (self.labelled or self.taught or self.negatives):
            raise InputError("--crops needs --negatives too: pictures with none of the objects in them")

    def _check_adaptation(self) -> None:
        if self.near_steps:
            raise InputError("--near-steps needs objects to learn from; give labels or --crops")
        if not (self.start and self.negatives):
            raise InputError("nothing to learn from; give labels, or --crops, or --from with --negatives")
        if self.start.head is None or self.start.head.memory is None:
            raise InputError(
                "only a model that hogd train made, such as people, can adapt to --negatives alone; "
                "give labels or --crops as well"
            )

    @property
    def adapts(self) -> bool:
        return not (self.labelled or self.taught or self.crops)

    @property
    def keeps_scan(self) -> bool:
        """Only a near stage is trained, so the scan keeps its weights and calibration."""
        return bool(self.start and self.near_steps and not self.steps)

    @property
    def chosen_label(self) -> str:
        classes = self._classes
        if self.label is not None:
            if not self.label.strip():
                raise InputError("--label is empty")
            if classes and self.label not in classes and len(classes) > 1:
                raise InputError(f"the labels have no {self.label!r}; their classes are {listed(classes)}")
            return self.label
        if self.start and (not classes or self.start.label in classes):
            return self.start.label
        if len(classes) > 1:
            raise InputError(f"the labels have the classes {listed(classes)}; choose one with --label")
        return classes[0] if classes else "object"

    def of_chosen_class(self, labelled: LabelledSet) -> LabelledSet:
        """Where every set has one class, --label may just name it: YOLO's can be a mere number."""
        label = self.chosen_label
        only_names = all(len(each.labels) == 1 for each in (*self.labelled, labelled))
        return labelled.only(labelled.labels[0] if only_names and label not in self._classes else label)

    @property
    def _classes(self) -> list[str]:
        return sorted({label for each in self.labelled for label in each.labels})
