"""Progress bars on standard error."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

_SECONDS_BETWEEN_LOG_LINES = 30


def progress(items: Iterable[T], task: str, unit: str = "pictures") -> Iterable[T]:
    pause = 0.2 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES
    return tqdm(items, task, unit=f" {unit}", leave=False, delay=pause, mininterval=pause, maxinterval=pause)
