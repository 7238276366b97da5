"""Gaussian pyramids in plain NumPy."""

import math

import numpy as np

ORB_FACTORS = np.array([0x3F5744FD, 0x3F3504F4, 0x3F1837F1, 0x3F000000], np.uint32).view(np.float32)


def padded(image, margin, border, constant):
    if border == "constant":
        return np.pad(image.astype(np.int64), margin, constant_values=constant)
    return np.pad(image.astype(np.int64), margin, mode="edge")


def correlate(image, across, down, border, constant):
    height, width = image.shape
    wide = padded(image, len(across) // 2, border, constant)
    rows = sum(tap * wide[:, i : i + width] for i, tap in enumerate(across))
    return sum(tap * rows[j : j + height] for j, tap in enumerate(down))


def blur(image, border, constant):
    taps = (1, 4, 6, 4, 1)
    return (correlate(image, taps, taps, border, constant) // 256).astype(np.uint8)


def orb_samples(source, target):
    ratio = np.float32(source) / np.float32(target)
    return ((np.arange(target, dtype=np.float32) + np.float32(0.5)) * ratio).astype(int)


def gaussian_pyramid(image, levels, kind="half", border="replicate", constant=0):
    pyramid = [image]
    for level in range(levels - 1):
        blurred = blur(pyramid[-1], border, constant)
        height, width = blurred.shape
        if kind == "half":
            pyramid.append(blurred[1 - height % 2 :: 2, 1 - width % 2 :: 2])
        else:
            base = pyramid[level - level % 4].shape
            rows, columns = (math.ceil(np.float32(side) * ORB_FACTORS[level % 4]) for side in base)
            pyramid.append(blurred[np.ix_(orb_samples(height, rows), orb_samples(width, columns))])
    return pyramid
