"""What is asked of a V4L2 camera. No test has a real one: a file of each mode stands in for its driver."""

import av
import numpy as np
import pytest

from hogd.capture.faults import SourceError
from hogd.capture.v4l2 import open_camera
from hogd.config.loading import make_stream
from hogd.core.errors import InputError
from tests.support.footage import write_video

LARGE, SMALL = "128x72", "64x48"
WEBCAM = {("yuyv422", LARGE): 5, ("yuyv422", SMALL): 30, ("mjpeg", LARGE): 30, ("mjpeg", SMALL): 30}


def choose(folder, modes, **keys):
    """The codec, width and rate that come of a camera with these modes, which is set to its first size."""
    opened = []

    def open_with(options):
        assert not any(camera.streams for camera in opened), "busy"
        format = options.get("input_format", next(iter(modes))[0])
        sizes = [size for kind, size in modes if kind == format]
        if not sizes:
            raise SourceError("camera", "no such format")
        size = options["video_size"] if options.get("video_size") in sizes else sizes[0]
        rate = min(modes[format, size], int(options.get("framerate", 1000)))
        pictures = [np.zeros((*map(int, size.split("x")[::-1]), 3), np.uint8)] * 2
        codec, pixels = ("mjpeg", "yuvj422p") if format == "mjpeg" else ("rawvideo", format)
        path = write_video(
            folder / "mode.avi", pictures, codec=codec, pixels=pixels, rate=rate, full_range=True
        )
        opened.append(av.open(str(path)))
        return opened[-1]

    with open_camera(make_stream(source="/dev/video0", **keys), open_with) as camera:
        stream = camera.streams.video[0]
        return stream.codec_context.name, stream.codec_context.width, stream.average_rate


@pytest.mark.parametrize(
    ("modes", "keys", "chosen"),
    [
        (WEBCAM, {}, ("mjpeg", 128, 30)),
        (WEBCAM, {"camera_size": "64 X 48"}, ("rawvideo", 64, 30)),
        (WEBCAM, {"frame_rate": 5}, ("rawvideo", 128, 5)),
        (WEBCAM, {"frame_rate": 10}, ("mjpeg", 128, 10)),
        (WEBCAM, {"camera_format": "YUYV"}, ("rawvideo", 128, 5)),
        (WEBCAM, {"camera_format": "MJPG", "camera_size": SMALL}, ("mjpeg", 64, 30)),
        ({("yuyv422", LARGE): 5}, {}, ("rawvideo", 128, 5)),
        ({("yuyv422", LARGE): 5, ("mjpeg", SMALL): 30}, {}, ("rawvideo", 128, 5)),
        ({("yuyv422", SMALL): 30, ("mjpeg", LARGE): 30}, {"camera_size": LARGE}, ("mjpeg", 128, 30)),
    ],
)
def test_the_mode_is_as_asked_and_mjpeg_where_raw_is_slow(tmp_path, modes, keys, chosen, caplog):
    assert choose(tmp_path, modes, **keys) == chosen
    assert not caplog.messages


def test_a_mode_that_the_driver_changes_is_reported(tmp_path, caplog):
    choose(tmp_path, WEBCAM, camera_format="yuyv422", frame_rate=30)
    assert "gives yuyv422, 128x72, at 5 frames/s, not what was asked" in caplog.text


@pytest.mark.parametrize(
    "keys", [{"camera_size": "720p"}, {"camera_size": "9000x9"}, {"camera_format": "jpg"}]
)
def test_a_size_or_format_that_cannot_be_is_refused(keys):
    with pytest.raises(InputError, match=next(iter(keys))):
        make_stream(source="/dev/video0", **keys)
