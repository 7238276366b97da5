"""Measures a model on pictures that it was not trained on, and calibrates its scores there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, logit

from hogd.engine.detector import Detector
from hogd.models.hog import HogModel
from hogd.models.near import NearStage
from hogd.offline.evaluation.curve import Curve
from hogd.opencl.device import Device
from hogd.training.dataset import Source
from hogd.training.mining import smallest_height
from hogd.training.progress import progress

Stage = TypeVar("Stage", HogModel, NearStage)

_PRIOR = 20.0
"""How firmly the calibration stays where it is when there are few detections to go by."""
_EDGE = 1e-6
_PICTURES_PER_FALSE_BOX = 40
_THRESHOLDS = (0.5, 0.9)


def measure(model: HogModel, source: Source, device: Device, min_height: float | None = None) -> Curve:
    """Backgrounds are searched as a stream with default settings would be."""
    if min_height is None and source.kind == "labelled":
        min_height = smallest_height(source, model)
    pictures = sorted(source.pictures, key=lambda picture: picture.image.shape)
    images = (picture.image for picture in progress(pictures, f"validating on {source.path.name}"))
    with Detector(model, device, min_height=min_height, min_score=0) as detector:
        return Curve.of(zip(detector.stream(images), (picture.labels for picture in pictures), strict=True))


def calibrated(model: Stage, curves: Sequence[Curve]) -> Stage:
    """Fits the gain and the offset so that a score is the chance that its box is right (Platt scaling)."""
    hits = np.concatenate([np.empty(0, bool), *(curve.hits for curve in curves)])
    if hits.all() or not hits.any():
        return model
    logits = logit(np.concatenate([curve.scores for curve in curves]).clip(_EDGE, 1 - _EDGE))
    signs = np.where(hits, 1, -1)

    def cost(change: np.ndarray) -> float:
        fit = log_expit(signs * (np.exp(change[0]) * logits + change[1])).sum()
        return float(_PRIOR / 2 * change @ change - fit)

    log_gain, shift = minimize(cost, np.zeros(2)).x
    gain, offset = np.exp(log_gain) * np.array(model.calibration)
    return replace(model, calibration=(float(gain), float(offset + shift)))


def with_threshold(model: HogModel, backgrounds: Sequence[Curve]) -> HogModel:
    """Raises the default threshold from an even chance until pictures with no object are nearly clean."""
    false = np.sort(np.concatenate([np.empty(0), *(curve.scores for curve in backgrounds)]))[::-1]
    allowed = max(1, sum(curve.frames for curve in backgrounds) // _PICTURES_PER_FALSE_BOX)
    needed = math.ceil(100 * false[allowed]) / 100 if len(false) > allowed else 0
    return replace(model, min_score=float(np.clip(needed, *_THRESHOLDS)))


def report(rows: Sequence[tuple[str, Curve]], min_score: float) -> str:
    """A table of named curves."""
    if not rows:
        return "No pictures were held out, so nothing was calibrated or validated."
    width = max(len(name) for name, _ in rows)
    lines = [
        f"Validation on pictures kept out of training, with a threshold of {min_score:g}:",
        f"{'':{width}}  pictures  objects  AP 0.5  precision  recall  false boxes",
    ]
    for name, curve in rows:
        point = curve.at(min_score)
        shares = (curve.average_precision, point.precision, point.recall)
        ap, precision, recall = (f"{100 * share:.1f}" if curve.objects else "-" for share in shares)
        false = round(point.false_per_frame * curve.frames)
        figures = f"{curve.frames:8}  {curve.objects:7}  {ap:>6}  {precision:>9}  {recall:>6}  {false:11}"
        lines.append(f"{name:{width}}  {figures}")
    return "\n".join(lines)
