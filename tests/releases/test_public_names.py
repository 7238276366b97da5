"""A program written against a release keeps working: names may be added, and none may go or change."""

import json
from pathlib import Path

import pytest

from tests.support.public_names import PARTS

RELEASES = sorted(Path(__file__).parent.glob("*.json"))


def breaks(released, present):
    for name, facts in released.items():
        if name not in present:
            yield f"{name} is gone"
            continue
        for fact, value in facts.items():
            if fact != "required by" and present[name].get(fact) != value:
                yield f"{name}: its {fact} was {value}, and is {present[name].get(fact)}"
    for name, facts in present.items():
        if facts.get("required by") in released and "required by" not in released.get(name, {}):
            yield f"{name} has become required"


@pytest.mark.parametrize("part", PARTS)
def test_what_was_released_is_still_there(part):
    present = dict(PARTS[part]())
    assert RELEASES
    for release in RELEASES:
        assert list(breaks(json.loads(release.read_text())[part], present)) == []


def test_each_kind_of_break_is_seen_and_an_addition_is_none():
    released = {"f": {}, "f(a)": {"position": 0, "required by": "f"}, "f(b)": {"default": "1"}, "g": {}}
    added = {"f(a)": {"position": 0, "default": "0"}, "f(c)": {"default": "2"}, "h(a)": {"required by": "h"}}
    assert list(breaks(released, released | added)) == []
    changed = {"f": {}, "f(a)": {"position": 1}, "f(b)": {"default": "2"}, "f(c)": {"required by": "f"}}
    assert list(breaks(released, changed)) == [
        "f(a): its position was 0, and is 1",
        "f(b): its default was 1, and is 2",
        "g is gone",
        "f(c) has become required",
    ]
