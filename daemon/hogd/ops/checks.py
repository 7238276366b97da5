"""Rules that the operators' parameters share. Each refusal gives the value and the rule."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from hogd.core.errors import InputError

_NUMBER = (int, float, np.integer, np.floating)
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | int | np.integer) or value not in choices:
        raise InputError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, choices))}")


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if not (isinstance(value, _NUMBER) and least <= value <= most and value == int(value)):
        raise InputError(f"{name} is {value!r}; it must be a whole number from {least} to {most}")
    return int(value)


def finite_number(name: str, value: Any, *, positive: bool = False) -> float:
    if not (
        isinstance(value, _NUMBER)
        and -_LARGEST_FLOAT <= value <= _LARGEST_FLOAT
        and (value > 0 or not positive)
    ):
        raise InputError(f"{name} is {value!r}; it must be a finite number{' above 0' if positive else ''}")
    return float(value)
