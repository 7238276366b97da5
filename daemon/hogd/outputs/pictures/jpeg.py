"""Frames as JPEG pictures, for the page and for snapshots. OpenCV is loaded when the first is made."""

from __future__ import annotations

from collections.abc import Collection

from hogd.config.stream import StreamConfig
from hogd.core.values import Analysed, Pixels
from hogd.outputs.pictures.privacy import permitted

_QUALITY = 75
_SNAPSHOT_WIDTH = 960
_BOX_COLOUR = (60, 220, 255)


def picture(analysed: Analysed, config: StreamConfig | None, max_width: int) -> bytes | None:
    """None if the stream's `pictures` lets nothing out."""
    shown = permitted(analysed, config)
    return jpeg(shown.frame.colour(), max_width) if shown else None


def jpeg(image: Pixels, max_width: int) -> bytes:
    import cv2

    return cv2.imencode(".jpg", _narrowed(image, max_width), [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[
        1
    ].tobytes()


def snapshot(analysed: Analysed, tracks: Collection[int | None]) -> bytes:
    """The frame with a box around each of these tracks."""
    import cv2

    picture = cv2.cvtColor(_narrowed(analysed.frame.image, _SNAPSHOT_WIDTH), cv2.COLOR_GRAY2BGR)
    scale, found = picture.shape[1] / analysed.frame.size.width, analysed.detections
    if found.tracks is not None:
        for box, track in zip(found.boxes * scale, found.tracks.tolist(), strict=True):
            if track in tracks:
                cv2.rectangle(picture, box.round().astype(int).tolist(), _BOX_COLOUR, 2)
    return jpeg(picture, _SNAPSHOT_WIDTH)  # type: ignore[arg-type]


def _narrowed(image: Pixels, max_width: int) -> Pixels:
    import cv2

    height, width = image.shape[:2]
    if width <= max_width:
        return image
    size = (max_width, max(round(height * max_width / width), 1))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)  # type: ignore[return-value]
