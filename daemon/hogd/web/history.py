"""The page's list of events: filtered, a page at a time, and then whatever arrives."""

from __future__ import annotations

import asyncio
import math
from dataclasses import replace

from aiohttp import web

from hogd.config.daemon import Config
from hogd.config.rules import CAMERA_FAULTS
from hogd.core.errors import InputError
from hogd.core.messages import (
    ALERT_CLEARED,
    ALERT_RAISED,
    AREA_CHANGED,
    Envelope,
    Message,
    alerts_topic,
    areas_topic,
    message_id,
    topic_of,
)
from hogd.outputs.store.counting import CountKey
from hogd.outputs.store.reader import Selection, StoreReader
from hogd.web.evidence import EvidenceRoutes
from hogd.web.journal import STREAM_BACK, STREAM_LOST
from hogd.web.latest_state import LatestState
from hogd.web.queries import json_answer, unix_time, whole_number

_KINDS = {
    "alerts": (ALERT_RAISED, ALERT_CLEARED),
    "lines": ("line_crossed",),
    "zones": ("zone_entered", "zone_left", "loitering"),
    "areas": (AREA_CHANGED,),
    "cameras": (*CAMERA_FAULTS, "camera_recovered", STREAM_LOST, STREAM_BACK),
}
_LONGEST_PAGE = 1000


class History:
    def __init__(self, latest: LatestState, evidence: EvidenceRoutes) -> None:
        self._latest = latest
        self._evidence = evidence

    async def answer(self, request: web.Request) -> web.Response:
        """With `after`, the cursor of an earlier answer, the store is not searched."""
        selection, limit = (
            _selection(request, self._latest.config),
            whole_number(request, "limit", _LONGEST_PAGE),
        )
        recent, cursor = self._latest.journal.after(unix_time(request, "after", -math.inf))
        messages = [message for message in recent if _is_selected(message, selection)]
        if "after" not in request.query:
            messages += await asyncio.to_thread(self._stored, selection, limit + 1)
        unique = {_id(message): message for message in messages}
        newest = sorted(
            unique.values(), key=lambda message: (message["time"], message.get("seq", 0)), reverse=True
        )
        page = newest[:limit]
        if not selection.types:  # Each crossing of a door would be there twice.
            page = [message for message in page if not _echoes_crossing(message)]
        linked = iter(await self._evidence.linked([message for message in page if "seq" in message]))
        events = [(next(linked) if "seq" in message else message) | {"id": _id(message)} for message in page]
        for event in events:
            if "box" in event and (size := self._latest.sizes.get(event.get("stream", ""))):
                event["frame_size"] = size  # For a thumbnail to close in on the box.
        return json_answer({"events": events, "cursor": cursor, "more": len(newest) > limit})

    def _stored(self, selection: Selection, count: int) -> list[Message]:
        if self._latest.store_path is None:
            return []
        try:
            with StoreReader(self._latest.store_path) as reader:
                return reader.latest(selection, count)
        except InputError:  # The status shows a failing store.
            return []


def _selection(request: web.Request, config: Config) -> Selection:
    kind, stream, name = (request.query.get(key) for key in ("kind", "stream", "name"))
    if kind and kind not in _KINDS:
        raise web.HTTPBadRequest(text=f"kind must be one of {', '.join(_KINDS)}\n")
    since, until = unix_time(request, "since", -math.inf), unix_time(request, "until", math.inf)
    selection = Selection(
        types=_KINDS.get(kind or "", ()), names=[name] if name else (), since=since, until=until
    )
    return replace(selection, streams=_with_topics(stream, config)) if stream else selection


def _with_topics(stream: str, config: Config) -> list[str]:
    """A camera's list has the areas and the alerts that it feeds."""
    areas = [name for name, area in config.areas.items() if stream in area.streams]
    rules = [
        name for name, rule in config.rules.items() if rule.when.stream == stream or rule.when.area in areas
    ]
    return [stream, *map(areas_topic, areas), *map(alerts_topic, rules)]


def _is_selected(message: Message, selection: Selection) -> bool:
    key = CountKey.of(Envelope(topic_of(message) or "", message))
    wanted = all(not values or getattr(key, field) in values for field, values in selection.wanted().items())
    return wanted and selection.since <= message["time"] < selection.until


def _echoes_crossing(message: Message) -> bool:
    return message["type"] == AREA_CHANGED and message.get("cause") in ("in", "out")


def _id(message: Message) -> str:
    return message_id(message) if "seq" in message else "{type} {time} {stream}".format(**message)
