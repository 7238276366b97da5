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
    new = []
    for box, score in zip(searched, scores, strict=True):
        common = intersections(known, box)
        is_known = (common > same_object * (areas(known) + areas(box[None]) - common)).any()
        if not is_known and (len(new) < usual or score > 0):
            new.append((*box, score))
    rows = np.vstack([np.c_[known, followed[:, 4]], np.reshape(new, (-1, 5))])
    return rows[:, :4], rows[:, 4]
