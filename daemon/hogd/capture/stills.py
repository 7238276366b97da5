"""One image, or a folder of them in natural order."""

from __future__ import annotations

import itertools
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer

from hogd.capture.decoding import SIZE_LIMIT, Decoder, check_size, video_stream
from hogd.capture.faults import SourceError
from hogd.capture.opening import open_file
from hogd.capture.pictures import View
from hogd.capture.source import DEFAULT_RATE, Decoded, Source
from hogd.capture.start_time import start_time
from hogd.capture.timeline import Timeline
from hogd.config.stream import StreamConfig
from hogd.core.values import Frame, Pixels, Size

log = logging.getLogger(__name__)

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm")

_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def natural_key(name: str) -> tuple[list[int | str], str]:
    """Puts img2 before img10, whatever their case."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], name


def list_images(folder: Path) -> list[Path]:
    """Leaves out hidden files, such as the `._` twins that macOS writes."""
    try:
        paths = [path for path in folder.iterdir() if is_image(path) and not path.name.startswith(".")]
    except OSError as error:
        raise SourceError(str(folder), str(error.strerror)) from None
    files = [path for path in paths if not path.is_dir()]
    if not files:
        raise SourceError(str(folder), f"the folder has no images ({', '.join(IMAGE_SUFFIXES)})")
    return sorted(files, key=lambda path: (natural_key(path.stem), path.suffix))


def read_frame(path: Path, index: int = 0) -> Frame:
    """The upright picture that `hogd detect` would analyse."""
    picture = _decode_image(path)
    return View(picture).frame(picture, index, float(index))


def read_image(path: Path) -> Pixels:
    return read_frame(path).image


def _decode_image(path: Path) -> av.VideoFrame:
    with open_file(path) as container:
        picture, damaged = first_picture(container, str(path))
    if damaged:
        log.warning("%s is damaged or cut short", path)
    return picture


def first_picture(container: InputContainer, name: str) -> tuple[av.VideoFrame, bool]:
    """Also tells whether it is damaged."""
    stream = video_stream(container, name)
    decoder = Decoder(stream)
    try:
        packets = list(itertools.islice(container.demux(stream), 1))
        cut_short = any(_is_half_a_jpeg(bytes(packet)) for packet in packets)
        outputs = decoder.pictures(itertools.chain(packets, container.demux(stream)))
        picture = next((output.picture for output in outputs), None)
    except av.FFmpegError:
        picture = None
    if picture is None:
        raise SourceError(name, f"not an image, damaged, or larger than {SIZE_LIMIT}")
    check_size(Size(picture.width, picture.height), name)
    return picture, decoder.damaged or cut_short


def _is_half_a_jpeg(content: bytes) -> bool:
    """FFmpeg makes up the rest without an error. The headers are skipped, as a thumbnail has an end too."""
    if not content.startswith(_JPEG_START):
        return False
    position = len(_JPEG_START)
    while content[position : position + 1] == b"\xff" and not content.startswith(_JPEG_SCAN, position):
        position += 2 + int.from_bytes(content[position + 2 : position + 4])
    return content.startswith(_JPEG_SCAN, position) and content.find(_JPEG_END, position) < 0


class StillsSource(Source):
    def __init__(self, config: StreamConfig, timeline: Timeline) -> None:
        super().__init__(config, timeline)
        path = Path(config.source)
        self.images = list_images(path) if path.is_dir() else [path]
        self.frame_count = len(self.images)
        self.rate = config.frame_rate or DEFAULT_RATE
        self.start_time = start_time(config, {})
        self._step = 1 / self.rate
        self._only = _decode_image(path) if self.frame_count == 1 and not path.is_dir() else None

    def close(self) -> None:
        self._only = None

    def _decode(self) -> Iterator[Decoded]:
        unreadable = 0
        for number, path in enumerate(self.images):
            # An unreadable image keeps its number, so that the others still match their labels.
            index, pts = self._timeline.advance(number * self._step, self._step)
            try:
                picture = self._only or _decode_image(path)
            except SourceError as error:
                log.warning("skipped %s", error)
                unreadable += 1
            else:
                view = View(picture, aspect=self._config.aspect)
                check_size(view.size, str(path))
                yield Decoded(picture, view, index, pts)
        if unreadable == len(self.images):
            raise SourceError(self._name, "none of the folder's images can be read")
