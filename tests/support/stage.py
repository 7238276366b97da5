"""Small footage whose truth is known: a walker from the bundled clip, pasted onto a plain room."""

import cv2
import numpy as np

from tests.support.footage import plaza, write_video

WIDTH, HEIGHT = 288, 160
RATE = 5
_CAMERA_ENCODING = {"preset": "ultrafast", "crf": "20", "g": str(RATE)}


def crossing_at(moment, direction, seconds=2):
    """Waypoints of someone who passes the middle of the frame."""
    start, end = (0.12, 0.88) if direction == "right" else (0.88, 0.12)
    return [(moment - seconds / 2, start), (moment + seconds / 2, end)]


def standing(since, until, x=0.5):
    return [(since, x - 0.02), (until, x + 0.02)]


def write_stage(path, seconds, people):
    """Each person is a list of waypoints: seconds, and a fraction of the width."""
    walker = cv2.resize(plaza()[0][234:328, 636:688], None, fx=1.3, fy=1.3, interpolation=cv2.INTER_CUBIC)
    opacity = np.clip((150 - walker.mean(axis=2, keepdims=True)) / 60, 0, 1)
    height, width = walker.shape[:2]
    room = np.full((HEIGHT, WIDTH, 3), (175, 185, 190), np.uint8)
    for x in range(0, WIDTH, 24):  # Camera health needs edges to watch.
        cv2.rectangle(room, (x + 3, 3), (x + 19, 15), (60, 90, 40 + x // 2), -1)
    random, pictures = np.random.default_rng(0), []
    for moment in np.arange(seconds * RATE) / RATE:
        picture = room + random.integers(0, 8, (HEIGHT, WIDTH, 1), np.uint8)  # Or it would seem frozen.
        for times, places in (zip(*person, strict=True) for person in people):
            if times[0] <= moment <= times[-1]:
                left = round(np.interp(moment, times, places) * WIDTH - width / 2)
                place = picture[22 : 22 + height, left : left + width]
                place[:] = walker * opacity + place * (1 - opacity)
        pictures.append(picture)
    return write_video(path, pictures, rate=RATE, options=_CAMERA_ENCODING)
