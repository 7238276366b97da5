"""Made-up labels with a detector's usual mistakes, for comparing evaluators."""

import numpy as np

from hogd.core.values import Detections
from hogd.offline.labels.labelled_set import Annotation, FrameLabels


def flawed_scene(seed, roles=("object",) * 6, frames=40):
    """Boxes are jittered, missed, doubled and invented, and tracks change their ids now and then."""
    random = np.random.RandomState(seed)  # its stream is fixed for good, and a test holds figures from it
    starts, speeds = random.uniform(0, 200, (len(roles), 2)), random.uniform(-3, 3, (len(roles), 2))
    pictures = []
    for index in range(frames):
        boxes = np.hstack([starts + index * speeds, np.tile((40, 90), (len(roles), 1))])
        truth = [Annotation(tuple(boxes[n].tolist()), "person", role, n) for n, role in enumerate(roles)]
        guesses = np.vstack([boxes, boxes[:2], boxes[:1] + np.array([150, 0, 0, 0])])
        guesses += random.normal(0, 4, guesses.shape)
        ids = np.arange(len(guesses)) + 100 * ((index + 5 * np.arange(len(guesses))) // 25)
        found = Detections(
            guesses.astype(np.float32), random.rand(len(ids)).astype(np.float32), ("person",) * len(ids), ids
        )
        pictures.append((found.take(np.flatnonzero(random.rand(len(ids)) < 0.8)), FrameLabels(tuple(truth))))
    return pictures
