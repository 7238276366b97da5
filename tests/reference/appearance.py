"""The appearance vectors of boxes in plain NumPy."""

import numpy as np

from hogd.ops.appearance import MIDDLE, STRIPES


def appearance(image, boxes):
    """(N, 48) for boxes of x, y, width and height."""
    vectors = np.zeros((len(boxes), STRIPES, 8))
    for vector, (x, y, width, height) in zip(vectors, boxes, strict=True):
        columns = x + width * (0.5 + MIDDLE * ((np.arange(8) + 0.5) / 8 - 0.5))
        rows = y + height * (np.arange(8 * STRIPES) + 0.5) / (8 * STRIPES)
        places = (
            each.astype(int).clip(0, side - 1)
            for each, side in zip((rows, columns), image.shape, strict=True)
        )
        bins = image[np.ix_(*places)].reshape(STRIPES, -1, 1) * (7 / 255)
        vector[:] = np.maximum(1 - np.abs(bins - np.arange(8)), 0).mean(axis=1)
    return np.sqrt(vectors.reshape(len(boxes), 8 * STRIPES) / STRIPES)
