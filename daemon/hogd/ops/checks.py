"""Rules that the operators' parameters share. Each refusal gives the value and the rule."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from hogd.errors import InputError


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | Integral) or value not in choices:
        raise InputError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, choices))}")


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if not (isinstance(value, Real) and least <= float(value) <= most and float(value).is_integer()):
        raise InputError(f"{name} is {value!r}; it must be a whole number from {least} to {most}")
    return int(float(value))


def finite_number(name: str, value: Any, *, positive: bool = False) -> float:
    if not (isinstance(value, Real) and math.isfinite(value) and (float(value) > 0 or not positive)):
        raise InputError(f"{name} is {value!r}; it must be a finite number{' above 0' if positive else ''}")
    return float(value)
