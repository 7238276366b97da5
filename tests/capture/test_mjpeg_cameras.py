"""MJPEG streams as cheap cameras really frame them, on real loopback sockets."""

import itertools

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hogd.capture.http.jpegs import JpegSplitter
from tests.support.footage import read_frames, small
from tests.support.http_cameras import JPEGS, PICTURES, encoded, failure, first_frames, shown, with_thumbnail
from tests.support.slow_servers import scripted_server, send_mjpeg


def part(jpeg, boundary=b"--next", length=None, newline=b"\r\n"):
    stated = [] if length is False else [b"Content-Length: %d" % (len(jpeg) if length is None else length)]
    return newline.join([boundary, b"Content-Type: image/jpeg", *stated, b"", jpeg, b""])


MULTIPART = "multipart/x-mixed-replace; boundary=next"
SLOPPY = {
    "another boundary": (MULTIPART, lambda jpeg: part(jpeg, b"--other")),
    "no boundary named": ("multipart/x-mixed-replace", part),
    "no boundary sent": (MULTIPART, lambda jpeg: part(jpeg, b"")),
    "no dashes": (MULTIPART, lambda jpeg: part(jpeg, b"next")),
    "dashes and quotes": ('multipart/x-mixed-replace; boundary="--next"', part),
    "no length": (MULTIPART, lambda jpeg: part(jpeg, length=False)),
    "short length": (MULTIPART, lambda jpeg: part(jpeg, length=len(jpeg) - 100)),
    "long length": (MULTIPART, lambda jpeg: part(jpeg, length=2**31)),
    "bare LF": (MULTIPART, lambda jpeg: part(jpeg, newline=b"\n")),
    "junk": (MULTIPART, lambda jpeg: part(jpeg) + b"\0\xff\xd9\xff\xff junk \xff\xd8\r\n"),
    "text parts": (
        MULTIPART,
        lambda jpeg: b"--next\r\nContent-Type: text/plain\r\n\r\nmotion\r\n" + part(jpeg),
    ),
    "thumbnails": (MULTIPART, lambda jpeg: part(with_thumbnail(jpeg), length=False)),
    "no end marks": (MULTIPART, lambda jpeg: part(jpeg[:-2])),
    "half pictures between": (MULTIPART, lambda jpeg: part(jpeg) + part(jpeg[:-9])),
    "wrong type": ("text/html", part),
    "bare JPEGs": ("image/jpeg", lambda jpeg: jpeg),
}


@pytest.mark.parametrize("kind", SLOPPY)
@pytest.mark.parametrize("newline", ["\r\n", "\n"])
def test_sloppy_multipart(kind, newline):
    content_type, wrap = SLOPPY[kind]
    head = newline.join(["HTTP/1.0 200 OK", f"Content-Type: {content_type}", "", ""]).encode()
    body = b"".join(map(wrap, JPEGS))
    with scripted_server(
        lambda visit: (visit.request_head(), visit.send(head + body), visit.pause())
    ) as host:
        count = 5 if kind == "no end marks" else 6  # Without one, only the next picture ends it.
        assert shown(first_frames(f"http://{host}/video.cgi", count)) == list(range(count))


@given(st.lists(st.integers(1, 700), min_size=1))
def test_pictures_are_found_wherever_the_packets_end(sizes):
    settings = (cv2.IMWRITE_JPEG_PROGRESSIVE, 1, cv2.IMWRITE_JPEG_RST_INTERVAL, 1)
    jpegs = [with_thumbnail(encoded(small()[0][:32, :48], ".jpg", *settings)), *JPEGS[:2]]
    stream, splitter, found = b"".join(map(part, jpegs)), JpegSplitter("camera"), []
    for size in itertools.cycle(sizes):
        found += splitter.add(stream[:size])
        if not (stream := stream[size:]):
            break
    assert found == jpegs


def test_a_head_that_is_hardly_http_is_left_to_ffmpeg():
    answer = b"HTTP/1.0 200 OK\r\nno colon\r\n\r\n" + b"".join(map(part, JPEGS))
    with scripted_server(lambda visit: (visit.request_head(), visit.send(answer))) as host:
        assert shown(first_frames(f"http://{host}/", 6)) == list(range(6))


def test_a_chunked_stream_that_breaks_off_gives_all_that_came():
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in map(part, JPEGS))
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {MULTIPART}\r\nTransfer-Encoding: chunked\r\n\r\n".encode()
    with scripted_server(lambda visit: (visit.request_head(), visit.send(head + chunks))) as host:
        assert shown(read_frames(f"http://{host}/")) == list(range(6))


@pytest.mark.parametrize(
    ("start", "cause"), [(b"", "no video for 0.5 s"), (JPEGS[0][:-2], "a picture is over the limit of 1 MiB")]
)
def test_a_stream_that_goes_on_without_pictures(start, cause, monkeypatch):
    monkeypatch.setattr("hogd.capture.http.jpegs.LARGEST_PICTURE", 2**20)

    def script(visit):
        visit.request_head()
        send_mjpeg(visit, PICTURES)
        visit.send(start)
        while True:
            visit.send(bytes(2**18))
            visit.pause(0.005)

    with scripted_server(script) as host:
        assert failure(f"http://{host}/", read_timeout=30 if start else 0.5) == cause
