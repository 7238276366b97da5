"""Suppression and grouping, in plain NumPy. Boxes are rows of left, top, right, bottom."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit


def areas(boxes):
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersections(boxes, box):
    sides = np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])
    return np.maximum(sides, 0).prod(axis=1)


def suppress(
    boxes,
    scores,
    *,
    max_overlap=1.0,
    max_covered=1.0,
    min_distance=0.0,
    vote_overlap=1.0,
    calibration=None,
    min_score=-np.inf,
):
    boxes, scores = np.asarray(boxes, np.float32), np.asarray(scores, np.float32)
    gain, offset = calibration or (1, 0)
    weights = expit(gain * scores + offset)
    shown = weights if calibration else scores
    real = (boxes[:, 2:] > boxes[:, :2]).all(axis=1) & ~np.isnan(scores)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    remaining = real & (shown >= min_score)
    kept, voted = [], []
    for row in np.argsort(-scores, kind="stable"):
        if not remaining[row]:
            continue
        common = intersections(boxes, boxes[row])
        either = areas(boxes) + areas(boxes[row]) - common
        remaining &= (common <= max_overlap * either) & (common <= max_covered * areas(boxes))
        remaining &= ((centres - centres[row]) ** 2).sum(axis=1) >= min_distance**2
        voters = real & (common > vote_overlap * either)
        kept.append(row)
        voted.append(np.average(boxes[voters], 0, weights[voters]) if voters.any() else boxes[row])
    return np.reshape(voted, (-1, 4)), shown[kept]


def group(boxes, scores, image_size, threshold):
    boxes = np.asarray(boxes, np.int64)
    if threshold > 0 and len(boxes):
        boxes, scores = _clusters(boxes, scores, threshold)
    boxes = np.clip(boxes, 0, np.tile(image_size, 2))
    rows = [row for row in np.argsort(-scores, kind="stable") if (boxes[row, 2:] > boxes[row, :2]).all()]
    return boxes[rows], scores[rows]


def _clusters(boxes, scores, threshold):
    sizes = boxes[:, 2:] - boxes[:, :2]
    tolerance = 0.2 * np.minimum(sizes[:, None], sizes).sum(axis=2) * 0.5
    _, labels = connected_components(np.abs(boxes[:, None] - boxes).max(axis=2) <= tolerance)
    large = [labels == label for label in np.flatnonzero(np.bincount(labels) > threshold)]
    rectangles = np.hstack([boxes[:, :2], sizes])
    means = np.reshape([np.rint(rectangles[rows].sum(axis=0) * (1 / rows.sum())) for rows in large], (-1, 4))
    corners = np.hstack([means[:, :2], means[:, :2] + means[:, 2:]])
    margins = np.rint(0.2 * means[:, 2:])
    members = np.array([rows.sum() for rows in large])
    kept = []
    for row, box in enumerate(corners):
        around = ((corners[:, :2] - margins <= box[:2]) & (box[2:] <= corners[:, 2:] + margins)).all(axis=1)
        around[row] = False
        if not (around & ((members > max(3, members[row])) | (members[row] < 3))).any():
            kept.append(row)
    return corners[kept], np.array([scores[large[row]].max() for row in kept], np.float32)
