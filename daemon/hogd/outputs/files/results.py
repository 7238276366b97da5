"""Frame messages as JSON Lines, MOTChallenge rows or COCO results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from hogd.core.messages import Message, encode

ResultFormat = Literal["jsonl", "mot", "coco"]

SUFFIXES: dict[ResultFormat, str] = {"jsonl": ".jsonl", "mot": ".txt", "coco": ".json"}


class JsonLines:
    def frame(self, message: Message, events: Sequence[Message]) -> bytes:
        return b"".join(encode(line) + b"\n" for line in (message, *events))

    def end(self) -> bytes:
        return b""


class MotRows:
    def frame(self, message: Message, events: Sequence[Message]) -> bytes:
        rows = (
            (message["frame"] + 1, found.get("track", -1), *found["box"], f"{found['score']:.6f}", -1, -1, -1)
            for found in message["detections"]
        )
        return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()

    def end(self) -> bytes:
        return b""


class CocoResults:
    """The list that pycocotools' `loadRes` takes. Categories are numbered from 1 in the order of `labels`."""

    def __init__(self, labels: Sequence[str], images: Sequence[Path]) -> None:
        self._categories = {label: number for number, label in enumerate(dict.fromkeys(labels), 1)}
        self._images = images
        # COCO's own images are named after their ids.
        numbers = [int(path.stem) for path in images if path.stem.isdecimal() and len(path.stem) < 19]
        self._ids = numbers if len(set(numbers)) == len(images) else []
        self._started = False

    def frame(self, message: Message, events: Sequence[Message]) -> bytes:
        text = b""
        for entry in self._entries(message):
            text += (b",\n" if self._started else b"[\n") + encode(entry)
            self._started = True
        return text

    def end(self) -> bytes:
        return b"\n]\n" if self._started else b"[]\n"

    def _entries(self, message: Message) -> Iterator[Message]:
        index = message["frame"]
        image: Message = {"image_id": self._ids[index] if self._ids else index + 1}
        if self._images:
            image["file_name"] = printable(self._images[index].name)
        for found in message["detections"]:
            entry = {
                "category_id": self._categories[found["label"]],
                "bbox": found["box"],
                "score": found["score"],
            }
            yield image | entry | ({"track_id": found["track"]} if "track" in found else {})


def printable(file_name: str) -> str:
    """A name that is not valid UTF-8 cannot go into JSON as it is."""
    return file_name.encode(errors="replace").decode()
