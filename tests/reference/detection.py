"""A whole detection with a linear pyramid, from the references of its parts."""

import numpy as np

from hogd.core.values import Size
from tests.reference import hog, near
from tests.reference.boxes import suppress
from tests.reference.refine import refine


def windows(image, model, level_sizes):
    """Corners and linear scores of the hits, best first."""
    descriptor, corners, scores = model.descriptor, [], []
    for size in level_sizes:
        level = np.pad(hog.resize_linear_exact(image, size), model.padding, "edge")
        if model.padding:
            # The rim is replicated too, which a further block stride of padding makes certain.
            x, y = descriptor.block_stride
            level = np.pad(level, ((y, y), (x, x)), "edge")
        blocks = (hog.cell_blocks if descriptor.kind == "cell" else hog.opencv_blocks)(level, descriptor)
        blocks = blocks[1:-1, 1:-1] if model.padding else blocks
        level_scores = hog.window_scores(blocks, descriptor, model.weights, model.bias)
        rows, columns = np.nonzero(level_scores >= model.window_threshold)
        starts = np.stack([columns, rows], axis=1) * descriptor.block_stride - model.padding
        scale = np.divide(image.shape[::-1], size)
        corners.append(np.hstack([starts * scale, (starts + descriptor.window) * scale]))
        scores.append(level_scores[rows, columns])
    order = np.argsort(-np.concatenate(scores), kind="stable")
    return np.concatenate(corners)[order], np.concatenate(scores)[order]


def candidates(corners, scores, head):
    """The windows that the head sees. Many hits above 0 make room for more."""
    room = 16 * np.clip(np.sum(scores > 0), head.candidates, head.most_candidates)
    corners, scores = corners[:room], scores[:room]
    count = max(head.candidates, len(scores) // 16)
    return (values[:count] for values in suppress(corners, scores, max_overlap=head.thinning)[:2])


def detect(image, model, level_sizes, heights=(0, np.inf), **suppression):
    """Boxes as x, y, width and height, and calibrated scores. `heights` limits the near stage's boxes."""
    corners, scores = windows(image, model, level_sizes)
    x, y, width, height = model.object_box
    deltas = np.array([[x + width / 2 - 0.5, y + height / 2 - 0.5, np.log(width), np.log(height)]])
    if head := model.head:
        corners, scores = candidates(corners, scores, head)
        scores, deltas = refine(head, image, corners, scores)
    sizes = corners[:, 2:] - corners[:, :2]
    centres, sizes = corners[:, :2] + sizes * (0.5 + deltas[:, :2]), sizes * np.exp(deltas[:, 2:])
    corners = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, image.shape[::-1] * 2)
    rules = {
        name: getattr(model, name) for name in ("max_overlap", "max_covered", "vote_overlap", "min_score")
    }
    calibration = model.calibration
    if stage := model.near:
        cells, scanned = near.cell_boxes(stage, image), (corners, scores)
        corners, scores = near.blend(stage, cells, scanned, calibration, Size.of(image), heights)
        calibration = 1, 0
    corners, scores = suppress(corners, scores, calibration=calibration, **rules | suppression)[:2]
    return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]), scores
