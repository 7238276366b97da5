"""Appends every event to a file, exactly once, however often this program or the daemon is restarted.

Usage: event_log.py tcp://127.0.0.1:5555 events.jsonl
The daemon needs a `store` for the events of its earlier runs. An empty file begins with the present run.
"""

import json
import sys
from pathlib import Path

import hogd

endpoint, path = sys.argv[1], Path(sys.argv[2])
with path.open("a+") as log:
    log.seek(0)
    for event in hogd.Subscriber(endpoint, topics="events", after=map(json.loads, log), until_finished=True):
        print(json.dumps(event), file=log, flush=True)
