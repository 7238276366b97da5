"""`hogd run` as a real process, with a real subscriber that records what it publishes."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

import psutil

import hogd
from tests.support.ports import free_port

PATIENCE = 120
"""Seconds. Long, for a cold kernel cache on a loaded machine."""

_WITH_PRELUDE = """
from hogd.service.signals import block_signals
block_signals()  # Before the prelude's imports start threads.
{}
from hogd.cli.main import main
main()
"""


def wait_until(condition, what, timeout=PATIENCE):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.02)
    return result


class Daemon(contextlib.AbstractContextManager):
    """`prelude` is Python that the daemon's process runs first, to plant a fault. `wrapper` starts it."""

    def __init__(self, folder, streams, *, env=None, prelude=None, wrapper=(), **sections):
        self.config = Path(folder) / "hogd.yaml"
        self._log = Path(folder) / "hogd.log"
        self.endpoint = f"tcp://127.0.0.1:{free_port()}"
        self._publish = {"bind": self.endpoint, "replay": f"tcp://127.0.0.1:{free_port()}"}
        self._sections = sections
        self.configure(streams)
        start = ["-c", _WITH_PRELUDE.format(prelude)] if prelude else ["-m", "hogd"]
        environment = {key: value for key, value in (os.environ | (env or {})).items() if value is not None}
        with self._log.open("wb") as log:
            command = [*wrapper, sys.executable, *start, "run", str(self.config)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)

    def configure(self, streams, **sections):
        self._sections |= sections
        publish = self._publish | self._sections.get("publish", {})
        text = json.dumps({**self._sections, "publish": publish, "streams": streams}, default=str, indent=1)
        self.config.write_text(text)

    def reload(self):
        """Returns the line that tells how it went."""
        before = len(self._reload_lines())
        self.process.send_signal(signal.SIGHUP)
        return self.wait_until(lambda: self._reload_lines()[before:], "the reload")[0]

    def _reload_lines(self):
        return [line for line in self.output.splitlines() if "reloaded" in line]

    @property
    def output(self):
        return self._log.read_text()

    def wait_until(self, condition, what, timeout=PATIENCE):
        """Fails at once, with the log, if the daemon has exited."""

        def met():
            assert self.process.poll() is None, f"the daemon exited before {what}:\n{self.output}"
            return condition()

        try:
            return wait_until(met, what, timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.output}") from None

    def wait(self):
        return self.process.wait(PATIENCE)

    def terminate(self):
        self.process.terminate()
        return self.wait()

    @property
    def pids(self):
        """The daemon's, then those of its camera processes."""
        return [self.process.pid, *(child.pid for child in psutil.Process(self.process.pid).children())]

    def pid_reading(self, stream):
        """Found by the name of the stream's thread."""
        for pid in self.pids:
            for name in Path(f"/proc/{pid}/task").glob("*/comm"):
                with contextlib.suppress(OSError):  # A thread may end meanwhile.
                    if name.read_text() == f"read {stream}\n":
                        return pid
        raise LookupError(f"no process reads {stream}")

    def resident_mb(self, field="VmRSS"):
        lines = [line for pid in self.pids for line in Path(f"/proc/{pid}/status").read_text().splitlines()]
        return sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def count(self, what):
        """Of `task` (threads) or `fd` (descriptors)."""
        return len(list(Path(f"/proc/{self.process.pid}/{what}").iterdir()))

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


class Listener(contextlib.AbstractContextManager):
    """Collects messages in the background. `keep` makes what is stored of a frame's message."""

    def __init__(self, daemon, keep=lambda message: message):
        self.frames = defaultdict(list)
        self.events = defaultdict(list)
        self.statuses = []
        self._daemon = daemon
        self._keep = keep
        self._subscriber = hogd.Subscriber(
            daemon.endpoint, topics=("frames", "events", "status", "notices"), until_finished=True
        )
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def _listen(self):
        for message in self._subscriber:
            if message.kind == "frames":
                self.frames[message["stream"]].append(self._keep(message))
            elif message.kind == "events":
                self.events[message["stream"]].append(message)
            elif message.kind == "status":
                self.statuses.append(message)

    @property
    def lost(self):
        return self._subscriber.lost

    def status(self, stream):
        """The stream's part of the latest heartbeat."""
        return self.statuses[-1]["streams"].get(stream, {}) if self.statuses else {}

    def wait_for_status(self, stream, condition, what):
        return self._daemon.wait_until(lambda: (s := self.status(stream)) and condition(s) and s, what)

    def wait_for_state(self, stream, *states):
        return self.wait_for_status(stream, lambda s: s["state"] in states, f"{stream} to be {states}")

    def wait_for_frames(self, stream, count=1):
        """More than it has now."""
        wanted = len(self.frames[stream]) + count
        self._daemon.wait_until(lambda: len(self.frames[stream]) >= wanted, f"frames of {stream}")

    def wait_for_end(self):
        """Until the daemon's last status."""
        wait_until(lambda: self.statuses and self.statuses[-1]["state"] in ("finished", "stopped"), "the end")

    def __exit__(self, *_):
        self._subscriber.stop()
        self._thread.join()
        self._subscriber.close()


def stream(source, **keys):
    """A stream that is cheap to analyse."""
    return {"source": str(source), "model": "opencv-people", "health": False, **keys}
