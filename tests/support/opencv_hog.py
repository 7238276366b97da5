"""cv2.HOGDescriptor as the oracle of hogd.HOGDescriptor."""

import contextlib

import cv2
import numpy as np

import hogd

TOLERANCE = 1e-3


def twins(*arguments, detector=None, device="auto"):
    """Ours and OpenCV's, made alike."""
    pair = hogd.HOGDescriptor(*arguments, device=device), cv2.HOGDescriptor(*arguments)
    for hog in pair:
        hog.setSVMDetector(cv2.HOGDescriptor.getDefaultPeopleDetector() if detector is None else detector)
    return pair


@contextlib.contextmanager
def one_opencv_thread():
    """With several, detectMultiScale may pair a box with another's score."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


def same_hits(ours, theirs):
    """Whether two results of detectMultiScale are equal but for their order."""
    first, second = (sorted(zip(map(tuple, boxes), scores, strict=True)) for boxes, scores in (ours, theirs))
    return [box for box, _ in first] == [box for box, _ in second] and np.allclose(
        [score for _, score in first], [score for _, score in second], rtol=0, atol=TOLERANCE
    )


def compare_multi_scale(ours, theirs, image, hitThreshold=0.0, **options):
    """Returns the number of boxes. If they differ, a window must lie at the threshold, which then moves."""
    with one_opencv_thread():
        while True:
            found = ours.detectMultiScale(image, hitThreshold, **options)
            if same_hits(found, theirs.detectMultiScale(image, hitThreshold, **options)):
                return len(found[0])
            ungrouped = options | {"groupThreshold": 0}
            _, scores = theirs.detectMultiScale(image, hitThreshold - TOLERANCE, **ungrouped)
            assert np.any(np.abs(np.array(scores) - hitThreshold) <= TOLERANCE), (
                f"boxes differ at {hitThreshold}"
            )
            hitThreshold += 2 * TOLERANCE
