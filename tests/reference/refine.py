"""The refining stage in plain NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hogd.models.head import CONTRAST_FLOOR


def resampling_matrix(start, end, samples, side):
    """(samples, side): the share that each frame pixel has in each crop pixel."""
    step = float((np.float32(end) - np.float32(start)) * np.float32(1 / samples))
    skip = int(step / 8) + 1
    reach = max(step / skip, 1)
    matrix = np.zeros((samples, side))
    for sample in range(samples):
        low = (float(start) + (sample + 0.5) * step) / skip - reach / 2
        for cell in range(int(np.floor(low)), int(np.ceil(low + reach))):
            covered = min(low + reach, cell + 1) - max(low, cell)
            matrix[sample, min(max(cell * skip + skip // 2, 0), side - 1)] += covered / reach
    return matrix


def crop_window(image, window, size):
    left, top, right, bottom = window
    rows = resampling_matrix(top, bottom, size.height, image.shape[0])
    columns = resampling_matrix(left, right, size.width, image.shape[1])
    return rows @ image @ columns.T


def run_head(head, crop):
    values = ((crop - crop.mean()) / np.sqrt(crop.var() + CONTRAST_FLOOR**2))[None]
    for layer in head.layers:
        border = (layer.padding, layer.padding)
        padded = np.pad(values, ((0, 0), border, border))
        under = sliding_window_view(padded, layer.weights.shape[2:], (1, 2))[
            :, :: layer.stride, :: layer.stride
        ]
        values = np.tensordot(layer.weights, under, ((1, 2, 3), (0, 3, 4))) + layer.bias[:, None, None]
        if layer is not head.layers[-1]:
            values = np.maximum(values, 0)
    return values.ravel()


def refine(head, image, windows, linear_scores):
    """Refined scores (N,) and deltas (N, 4)."""
    outputs = np.array([run_head(head, crop_window(image, window, head.crop)) for window in windows])
    outputs = outputs.reshape(-1, 5)
    return outputs[:, 0] + head.linear_gain * linear_scores, outputs[:, 1:]
