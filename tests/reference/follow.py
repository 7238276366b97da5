"""The head's candidates in a frame that has a turn."""

import numpy as np

from tests.reference.boxes import areas, intersections


def window_round(box, window, object_box):
    """The side that is longer in the model has more say in the scale."""
    window, (place, share) = np.array(window, float), np.reshape(object_box, (2, 2))
    nominal = window * share
    size = window * np.exp(np.average(np.log(box[2:] / nominal), weights=nominal**2))
    start = box[:2] + box[2:] / 2 - size * (place + share / 2)
    return np.r_[start, start + size]


def add_followed(followed, searched, scores, model, same_object, usual):
    windows = [window_round(row[:4], model.descriptor.window, model.object_box) for row in followed]
    known = np.reshape(windows, (-1, 4))
    kept, anchored, unknown = [], set(), 0
    for box, score in zip(searched, scores, strict=True):
        common = intersections(known, box)
        same = np.flatnonzero(common > same_object * (areas(known) + areas(box[None]) - common))
        if (same[-1] not in anchored) if len(same) else (unknown < usual or score > 0):
            kept.append((*box, score))
        anchored.update(same[-1:])
        unknown += not len(same)
    rows = np.vstack([np.c_[known, followed[:, 4]], np.reshape(kept, (-1, 5))])
    return rows[:, :4], rows[:, 4]
