"""Appends every event to a file, exactly once, however often this program or the daemon is restarted.

Usage: event_log.py tcp://127.0.0.1:5555 events.jsonl
The daemon needs a `store` for the events of its earlier runs. An empty file begins with the oldest there.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import hogd


def logged_events(log: BinaryIO) -> Iterator[dict]:
    """A crash can tear the last line. That line is cut off, so its event comes again."""
    log.seek(0)
    for line in filter(bytes.strip, log):
        try:
            yield json.loads(line)
        except ValueError:
            start = log.tell() - len(line)
            if log.read().strip():
                sys.exit(f"{log.name} is damaged before its end, at byte {start}")
            log.truncate(start)
        else:
            if not line.endswith(b"\n"):
                log.write(b"\n")


endpoint, path = sys.argv[1], Path(sys.argv[2])
with path.open("a+b") as log:
    options = {"whole_store": True, "after": logged_events(log), "until_finished": True}
    for event in hogd.Subscriber(endpoint, topics="events", **options):
        log.write(json.dumps(event).encode() + b"\n")
        log.flush()
