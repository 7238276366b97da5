"""Runs the engine on single images, and compares what it finds."""

import numpy as np

from hogd.engine.engine import Engine, Job
from hogd.engine.settings import DetectorSettings


def detect(device, image, *models, **settings):
    (found,) = Engine(device, batch=1).stream(DetectorSettings(models, **settings), [Job(image)])
    return found


def exactly(found):
    return found.boxes.tolist(), found.scores.tolist(), found.labels, found.overflow


def rows(found):
    return set(map(tuple, np.column_stack([found.boxes, found.scores]).tolist()))
