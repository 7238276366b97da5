"""The near stage in plain NumPy. Boxes are rows of left, top, right, bottom."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from hogd.core.values import Size
from hogd.models import near
from hogd.models.head import CONTRAST_FLOOR
from hogd.ops.near_boxes import EDGE
from tests.reference.boxes import areas, intersections
from tests.reference.refine import crop_window


def run_network(stage, level):
    """(rows, columns, 5)."""
    values, outputs = ((level - level.mean()) / np.sqrt(level.var() + CONTRAST_FLOOR**2))[None], []
    for layer in stage.layers:
        if layer.enlarged:
            values = values.repeat(2, 1).repeat(2, 2)
        padded = np.pad(values, ((0, 0), *[(layer.padding, layer.padding)] * 2))
        under = sliding_window_view(padded, layer.weights.shape[2:], (1, 2))
        under = under[:, :: layer.stride, :: layer.stride]
        if layer.depthwise:
            values = np.einsum("cij,cyxij->cyx", layer.weights[:, 0], under)
        else:
            values = np.tensordot(layer.weights, under, ((1, 2, 3), (0, 3, 4)))
        values = values + layer.bias[:, None, None]
        values = np.maximum(values, 0) if layer.rectified else values
        outputs.append(values := values if layer.adds is None else values + outputs[layer.adds])
    return values.transpose(1, 2, 0)


def cell_outputs(stage, image):
    frame = Size.of(image)
    return run_network(stage, crop_window(image, (0, 0, *frame), stage.level(frame)))


def cell_boxes(stage, image):
    """Each cell's box and logit."""
    outputs, frame = cell_outputs(stage, image), Size.of(image)
    cell = np.divide(frame, outputs.shape[1::-1])
    centres = (np.indices(outputs.shape[:2])[::-1].reshape(2, -1).T + 0.5) * cell
    outputs, window = outputs.reshape(-1, 5), near.WINDOW_CELLS * cell
    centres, sizes = centres + window * outputs[:, 1:3], window * np.exp(outputs[:, 3:])
    return np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, frame * 2), outputs[:, 0]


def blend(stage, cells, scanned, calibration, frame, heights):
    """The boxes and logits of both stages. `cells` and `scanned` are pairs of boxes and raw scores."""
    (near_boxes, near_logits), (far_boxes, far_logits) = cells, scanned
    near_logits = stage.calibration[0] * near_logits + stage.calibration[1]
    far_logits = calibration[0] * far_logits + calibration[1]

    def nearness(boxes):
        tall = (boxes[:, 3] - boxes[:, 1]) * stage.level(frame).height / frame.height
        return np.interp(np.log2(tall.clip(1)), np.log2(near.HEIGHTS), (0, 1))

    confirmed = np.sqrt(_agreement(far_boxes, near_boxes, expit(near_logits)))
    far = far_logits + nearness(far_boxes) * ((stage.veto + stage.support) * confirmed - stage.veto)

    logits = near_logits - stage.distance * (1 - nearness(near_boxes))
    width, height = (near_boxes[:, 2:] - near_boxes[:, :2]).T
    cut = (near_boxes[:, 1] < EDGE * frame.height) | (near_boxes[:, 3] > (1 - EDGE) * frame.height)
    tall_enough = np.where(cut, np.maximum(height, 2 * width), height) >= heights[0]
    wanted = (logits > near.LOWEST_LOGIT) & tall_enough & (height <= heights[1])
    near_boxes, sure = near_boxes[wanted], (far_logits / near.SURE_LOGIT).clip(0, 1)
    logits = logits[wanted] - stage.deference * _agreement(near_boxes, far_boxes, sure)
    return np.vstack([near_boxes, far_boxes]), np.concatenate([logits, far])


def _agreement(boxes, others, beliefs):
    def best(box):
        common = intersections(others, box)
        overlaps = common / np.maximum(areas(others) + areas(box) - common, 1e-9)
        return (beliefs * np.interp(overlaps, near.OVERLAPS, (0, 1))).max(initial=0)

    return np.array([best(box) for box in boxes])
