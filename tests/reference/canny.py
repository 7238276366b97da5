"""Canny in plain NumPy, by the Compute Library's rules. For OpenCV's, cv2.Canny is the reference."""

import numpy as np
from scipy import ndimage

from tests.reference.pyramid import correlate, padded

SOBEL = {
    3: ((-1, 0, 1), (1, 2, 1)),
    5: ((-1, -2, 0, 2, 1), (1, 4, 6, 4, 1)),
    7: ((-1, -4, -5, 0, 5, 4, 1), (1, 6, 15, 20, 15, 6, 1)),
}


def candidates(image, low, size=3, norm="l1", border="replicate", constant=0):
    """The magnitudes of the pixels that survive suppression, and 0 elsewhere."""
    derivative, smoothing = SOBEL[size]
    gx = correlate(image, derivative, smoothing, border, constant)
    gy = correlate(image, smoothing, derivative, border, constant)
    magnitude = abs(gx) + abs(gy) if norm == "l1" else np.rint(np.sqrt(gx**2 + gy**2)).astype(np.int64)

    degrees = np.degrees(np.arctan2(gy, gx)) % 180
    sector = np.digitize(np.rint(degrees), [22.5, 67.5, 112.5, 157.5]) % 4
    height, width = image.shape
    around = padded(magnitude, 1, border, constant)
    kept = magnitude > low
    for index, (dx, dy) in enumerate([(1, 0), (1, 1), (0, 1), (-1, 1)]):
        for x, y in (1 + dx, 1 + dy), (1 - dx, 1 - dy):
            kept &= (sector != index) | (magnitude > around[y : y + height, x : x + width])
    if border == "undefined":
        margin = size // 2 + 1
        kept[:margin] = kept[-margin:] = kept[:, :margin] = kept[:, -margin:] = False
    return magnitude * kept


def canny(image, low, high, **options):
    ridge = candidates(image, low, **options)
    chains, _ = ndimage.label(ridge, np.ones((3, 3)))
    return np.isin(chains, chains[ridge > high]).astype(np.uint8) * 255
