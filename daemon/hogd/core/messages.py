"""Frames and events as they are published and written. The publisher adds `run` and `seq`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import orjson

if TYPE_CHECKING:  # A subscriber imports this module, and has no use for NumPy.
    from hogd.core.values import Analysed, Detections, Event

VERSION = 1

Message = dict[str, Any]


def encode(message: Message) -> bytes:
    return orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY)


def frame_message(stream: str, analysed: Analysed, *, timed: bool = True) -> Message:
    """`timed` adds the time of capture, which would keep a recording's output from being reproducible."""
    frame, found = analysed.frame, analysed.detections
    message: Message = {"v": VERSION, "stream": stream, "frame": frame.index, "pts": round(frame.pts, 6)}
    if timed:
        message["time"] = round(frame.time, 6)
    message["width"], message["height"] = frame.size
    message["detections"] = _detection_entries(found)
    if analysed.occupancy:
        message["occupancy"] = dict(analysed.occupancy)
    if found.gated:
        message["gated"] = True
    if found.overflow:
        message["overflow"] = True
    return message


def event_message(stream: str, event: Event, time: float | None) -> Message:
    message: Message = {"v": VERSION, "stream": stream, "pts": round(event.pts, 6)}
    if time is not None:
        message["time"] = round(time, 6)
    return {**message, "type": event.type, **event.fields}


def _detection_entries(found: Detections) -> list[Message]:
    boxes = found.boxes.astype(float).round(2).tolist()
    scores = found.scores.astype(float).round(6).tolist()
    entries: list[Message] = [
        {"box": box, "score": score, "label": label}
        for box, score, label in zip(boxes, scores, found.labels, strict=True)
    ]
    if found.tracks is not None:
        for entry, track in zip(entries, found.tracks.tolist(), strict=True):
            if track >= 0:
                entry["track"] = track
    return entries
