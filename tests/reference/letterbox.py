"""A network's input, in plain NumPy."""

import numpy as np


def rgb_of_planes(y, u, v, matrix, limited_range):
    """Not yet clipped. `y` has the full range."""
    red_share, blue_share = matrix
    u, v = (
        (plane.repeat(2, 0).repeat(2, 1)[: y.shape[0], : y.shape[1]] - 128.0)
        / (224 if limited_range else 255)
        for plane in (u, v)
    )
    red, blue = y + 510 * (1 - red_share) * v, y + 510 * (1 - blue_share) * u
    return np.dstack([red, (y - red_share * red - blue_share * blue) / (1 - red_share - blue_share), blue])


def letterbox(rgb, region, placed, size, preparation, channels=3):
    """(height, width, channels)."""
    (x, y, width, height), (left, top, across, down) = region, placed
    picture = rgb[y : y + height, x : x + width].astype(float)
    for axis, (length, wanted) in enumerate([(height, down), (width, across)]):
        origins = (np.arange(wanted) + 0.5) * length / wanted - 0.5
        weights = np.array([np.interp(origins, np.arange(length), unit) for unit in np.eye(length)])
        picture = np.moveaxis(np.tensordot(weights, picture, (0, axis)), 0, axis)
    padded = np.full((size[1], size[0], 3), 114.0)
    padded[top : top + down, left : left + across] = picture.clip(0, 255)
    if channels == 1:
        padded = padded @ np.array([[0.299], [0.587], [0.114]])
    elif preparation.channels == "bgr":
        padded = padded[..., ::-1]
    return (padded * preparation.white / 255 - preparation.mean[:channels]) / preparation.std[:channels]
