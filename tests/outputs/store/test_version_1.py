"""A store written by the first release must stay readable and writable."""

import shutil
import time
from pathlib import Path

from hogd.outputs.dispatcher import Dispatcher
from hogd.outputs.store.reader import StoreReader
from tests.support.outputs import crossing, stored_events, stored_total

SAMPLE = Path(__file__).parent / "version-1.db"


def test_it_is_read():
    crossed, left = stored_events(SAMPLE)
    assert (crossed["run"], crossed["time"], crossed["line"]) == ("a1", 1798218000.25, "gate")
    assert (left["run"], left["zone"], left["dwell"]) == ("b2", "bay", 4.5)
    assert stored_total(SAMPLE) == 3
    with StoreReader(SAMPLE) as reader:
        assert reader.snapshot("door", "a1", 1).startswith(b"\xff\xd8")


def test_it_is_added_to(with_store, path):
    path.parent.mkdir()
    shutil.copy(SAMPLE, path)
    with Dispatcher(with_store(retention_days=36500)) as outputs:
        outputs.publish_events("door", [crossing()], time.time())
        outputs.finish(lambda: False)
    assert (len(stored_events(path)), stored_total(path)) == (3, 4)
