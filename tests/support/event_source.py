"""Processes that publish events without pause through the daemon's outputs.

They are forked from one that has done the imports, so that twenty of them start in the time of one.
"""

import contextlib
import itertools
import json
import logging
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.support.outputs import analysed, beating, config_for, crossing, eventually


class EventSources(contextlib.AbstractContextManager):
    def __init__(self, log):
        self.pid = None
        with log.open("w") as stderr:
            self._parent = subprocess.Popen(
                [sys.executable, "-m", __name__],
                cwd=Path(__file__).parents[2],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
            )

    def start(self, endpoint, path, largest_file=resource.RLIM_INFINITY, burst=1, **sections):
        order = [endpoint, str(path), largest_file, burst, sections]
        print(json.dumps(order), file=self._parent.stdin, flush=True)
        self.pid = int(self._parent.stdout.readline())

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        self.pid = None
        self._parent.stdout.readline()

    def __exit__(self, *exception):
        if self.pid:
            with contextlib.suppress(ProcessLookupError):
                self.kill()
        self._parent.communicate()


def _publish(endpoint, path, largest_file, burst, sections):
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, resource.RLIM_INFINITY))
    with beating(config_for(endpoint, store={"path": path}, **sections)) as outputs:
        for index in itertools.count():
            eventually(outputs.has_room)
            direction = "left" if index % 8 < 3 else "right"
            events = [crossing(index * burst + n, direction=direction) for n in range(burst)]
            outputs.publish("door", analysed(index, events=events))
            time.sleep(0.001)


if __name__ == "__main__":
    logging.basicConfig()
    config_for("ipc://@builds-the-validators", store={"path": "unused"})
    for line in sys.stdin:
        if not (pid := os.fork()):
            _publish(*json.loads(line))
        print(pid, flush=True)
        print(os.waitpid(pid, 0), flush=True)
