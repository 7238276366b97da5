"""What events are counted by."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hogd.core.messages import Message


class CountKey(NamedTuple):
    stream: str
    type: str
    name: str
    """Of the line or the zone; empty for other events."""
    direction: str
    label: str

    @classmethod
    def of(cls, event: Message) -> CountKey:
        name = event.get("line") or event.get("zone") or ""
        return cls(event["stream"], event["type"], name, event.get("direction", ""), event.get("label", ""))


def count_rows(counts: Mapping[CountKey, int]) -> list[Message]:
    return [{**key._asdict(), "count": count} for key, count in sorted(counts.items())]
