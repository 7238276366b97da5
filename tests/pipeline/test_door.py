"""benchmarks/tracking.py does the same with every frame."""

import pytest

from hogd.engine.engine import Engine
from hogd.engine.self_test import first_working_device
from tests.support.door import AT_THE_SIDE, HALF_IN_VIEW, RIGHT_COUNTS, watch_door


def is_wanted(index):
    """Five frames a second while someone comes or goes, and otherwise one in two seconds."""
    pts = index / 10
    coming = any(-0.7 < pts - moment < 1 for moment in HALF_IN_VIEW)
    going = any(-1.2 < pts - moment < 0.5 for moment in AT_THE_SIDE)
    return index % (2 if coming or going else 20) == 0


@pytest.mark.parametrize("mirrored", [False, True])
def test_six_come_in_and_six_go_out_each_with_one_prompt_id(labelled_data, mirrored):
    engine = Engine(first_working_device("auto"))
    counts, first_seen = watch_door(labelled_data, engine, is_wanted, mirrored=mirrored)
    assert counts == RIGHT_COUNTS
    delays = [seen - moment for seen, moment in zip(first_seen, HALF_IN_VIEW, strict=True)]
    assert -1 < min(delays) <= max(delays) < 0.51
