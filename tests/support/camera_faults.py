"""Spoils footage as the world spoils cameras. Footage is a list of grey images, RATE for each second."""

import itertools
from fractions import Fraction

import av
import cv2
import numpy as np

from hogd.analytics.health import CameraHealth
from hogd.core.values import Frame
from hogd.engine.edge_monitor import EdgeMonitor

RATE = 5
_NOISE = np.random.default_rng(0).normal(0, 1, 1 << 22).astype(np.float32)


def read_footage(path, seconds=None):
    """All of a video, or `seconds` of it, played back and forth if it is shorter."""
    images = []
    with av.open(str(path)) as video:
        for frame in video.decode(video=0):
            if frame.time >= len(images) / RATE - 1e-6:
                images.append(frame.to_ndarray(format="yuv420p")[: frame.height].copy())
            if seconds and len(images) == seconds * RATE:
                break
    return (
        list(itertools.islice(itertools.cycle(images + images[-2:0:-1]), seconds * RATE))
        if seconds
        else images
    )


def with_noise(image, index, sigma=2):
    start = index * 7919 % (_NOISE.size - image.size)
    noise = _NOISE[start : start + image.size].reshape(image.shape)
    return cv2.addWeighted(np.float32(image), 1, noise, sigma, 0, dtype=cv2.CV_8U)


def altered(footage, change, start, end=None):
    """Applies `change(image)`, then a sensor's noise, from second `start` to second `end`."""
    span = range(round(start * RATE), len(footage) if end is None else round(end * RATE))
    return [with_noise(change(image), i) if i in span else image for i, image in enumerate(footage)]


def covered(level, share=1.0):
    def change(image):
        image = image.copy()
        image[:, : round(share * image.shape[1])] = level
        return image

    return change


def hand(image):
    return cv2.resize(np.float32([[40, 90], [120, 60]]), image.shape[::-1])


def blurred(share):
    """Sigma is a share of the width."""
    return lambda image: cv2.GaussianBlur(image, (0, 0), share * image.shape[1])


def moved(across=0.0, down=0.0, degrees=0.0):
    def change(image):
        height, width = image.shape
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        motion[:, 2] += across * width, down * height
        return cv2.warpAffine(image, motion, (width, height), borderMode=cv2.BORDER_REFLECT)

    return change


def frozen(footage, start, end=None):
    first, last = round(start * RATE), len(footage) if end is None else round(end * RATE)
    return footage[:first] + [footage[first]] * (last - first) + footage[last:]


def quiet(footage, sigma=2):
    """The scene with nothing that moves: only a sensor's noise."""
    empty = np.median(footage[:: len(footage) // 15], axis=0).astype(np.float32)
    return [with_noise(empty, index, sigma) for index in range(len(footage))]


def emptied(footage, start):
    """Everybody leaves, across the last two seconds before `start`."""
    result, width = quiet(footage), footage[0].shape[1]
    for index in range(round(start * RATE)):
        busy = min(width, round(width * (start - index / RATE) / 2))
        result[index][:, :busy] = footage[index][:, :busy]
    return result


def relit(footage, gain, offset=0):
    """The light changes steadily, to `gain * pixel + offset` at the end."""
    steps = np.linspace(0, 1, len(footage), dtype=np.float32)
    return [
        with_noise(image * (1 + step * (gain - 1)) + step * offset, index)
        for index, (image, step) in enumerate(zip(footage, steps, strict=True))
    ]


def crowded(footage, start, share):
    """From second `start`, textured figures walk about and hide about `share` of the picture."""
    random = np.random.default_rng(1)
    height, width = footage[0].shape
    tall, wide = height // 3, height // 8
    outline = (
        cv2.ellipse(np.zeros((tall, wide), np.uint8), ((wide / 2, tall / 2), (wide, tall), 0), 1, -1) > 0
    )
    count = round(-np.log(1 - share) * (width + wide) * (height + tall) / outline.sum())
    figures = [
        cv2.resize(random.integers(10, 200, (6, 3), np.uint8), (wide, tall), interpolation=0)
        for _ in range(count)
    ]
    room = np.array([width + wide, height + tall])
    places, speeds = random.uniform(0, room, (count, 2)), random.normal(0, (wide, wide / 4), (count, 2))
    result = footage[: start * RATE]
    for index in range(len(result), len(footage)):
        canvas = np.pad(footage[index], ((tall, tall), (wide, wide)))
        for figure, (x, y) in zip(
            figures, ((places + speeds * index / RATE) % room).astype(int), strict=True
        ):
            np.copyto(canvas[y : y + tall, x : x + wide], figure, where=outline)
        result.append(canvas[tall:-tall, wide:-wide])
    return result


def compressed(footage, crf, keyframe_seconds):
    """As H.264 delivers it."""
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = footage[0].shape
    encoder.pix_fmt, encoder.time_base, encoder.framerate = "yuv420p", Fraction(1, RATE), Fraction(RATE)
    encoder.gop_size, encoder.thread_count = keyframe_seconds * RATE, 1
    encoder.options = {"crf": str(crf), "preset": "veryfast"}
    no_colour = np.full((encoder.height // 2, encoder.width), 128, np.uint8)
    packets = []
    for index, image in enumerate(footage):
        frame = av.VideoFrame.from_ndarray(np.vstack([image, no_colour]), format="yuv420p")
        frame.pts = index
        packets += encoder.encode(frame)
    packets += encoder.encode(None)
    return [
        frame.to_ndarray()[: frame.height] for packet in [*packets, None] for frame in decoder.decode(packet)
    ]


def reports_of(footage, device):
    monitor = EdgeMonitor(device)
    reports = (monitor.observe(Frame(image, i, i / RATE, 0.0)) for i, image in enumerate(footage))
    return [report for report in reports if report]


def events_of(footage, device):
    health = CameraHealth()
    return [event for report in reports_of(footage, device) for event in health.update(report)]
