"""Snapshots are committed before their events, so a message names only a picture that exists."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import NamedTuple

log = logging.getLogger(__name__)


class Snapshot(NamedTuple):
    stream: str
    blurred: bool
    jpeg: bytes


Shot = Callable[[], Snapshot | None]
"""Draws one."""


def developed(shot: Shot) -> Snapshot | None:
    """Whatever goes wrong with a picture, its event must still be stored."""
    try:
        return shot()
    except Exception:
        log.exception("a snapshot could not be made")
        return None
