"""Pictures that can be told apart, and scripts for HTTP cameras that serve them."""

import itertools
import traceback

import cv2
import numpy as np
import pytest

from hogd.capture.sources import SourceError, open_source
from hogd.config.stream import StreamConfig
from tests.support.footage import read_frames

PICTURES = [np.full((48, 64, 3), 30 * number, np.uint8) for number in range(6)]


def encoded(picture, suffix=".jpg", *settings):
    return cv2.imencode(suffix, picture, settings)[1].tobytes()


def with_thumbnail(jpeg):
    exif = b"Exif\0\0" + encoded(np.full((8, 8), 255, np.uint8))
    return jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:]


JPEGS = [encoded(picture) for picture in PICTURES]


def shown(frames):
    """Which of PICTURES these are."""
    assert {frame.size for frame in frames} == {(64, 48)}
    return [round(frame.image.mean() / 30) for frame in frames]


def first_frames(url, count, **keys):
    with open_source(StreamConfig(source=url, **keys)) as source:
        return list(itertools.islice(source.frames(), count))


def failure(url, **keys):
    with pytest.raises(SourceError) as caught:
        read_frames(url, **keys)
    assert "Zq9" not in "".join(traceback.format_exception(caught.value)) + repr(caught.value)
    return caught.value.cause


def snapshots(*answers):
    """A script that gives these in turn, and then the last for ever. Each is a function of the visit."""
    turns = itertools.chain(answers, itertools.repeat(answers[-1]))

    def script(visit):
        while True:
            visit.request_head()
            next(turns)(visit)

    return script


def hang_up(visit, content=b""):
    visit.send(content)
    raise ConnectionAbortedError
