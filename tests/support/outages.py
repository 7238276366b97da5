"""Three RTSP cameras, one of whose servers is killed, frozen and restarted again and again."""

import contextlib
import itertools
import time
from dataclasses import dataclass, field

from tests.support.cameras import PASSWORD, USER, RtspServer, write_clip
from tests.support.daemon import Daemon, Listener

RATE = 10
OTHERS = ("left", "right")
_FAULTS = (("kill", "start"), ("freeze", "thaw"), ("terminate", "start"))


@dataclass
class Outcome:
    recoveries: list = field(default_factory=list)
    """Seconds from each return of the server to a frame from its camera."""
    outages: list = field(default_factory=list)
    """The fault, and each state and cause that the heartbeat gave during it."""
    threads: list = field(default_factory=list)
    descriptors: list = field(default_factory=list)
    """Before the first round and after each."""
    listener: Listener = None
    log: str = ""
    exit_status: int = None


def run_outages(mediamtx, folder, rounds, *, down_for=0.0, **stream_keys):
    """Each outage lasts until the daemon has given the camera up, and then `down_for` seconds more."""
    clip = write_clip(folder / "camera.mp4", (256, 192), RATE)
    with contextlib.ExitStack() as stack:
        hit, other = (stack.enter_context(RtspServer(mediamtx, folder, clip)) for _ in range(2))
        keys = {"username": USER, "password": PASSWORD, "model": "opencv-people", **stream_keys}
        streams = {name: {"source": other.url, **keys} for name in OTHERS} | {
            "hit": {"source": hit.url, **keys}
        }
        daemon = stack.enter_context(Daemon(folder, streams))
        outcome = Outcome(listener=stack.enter_context(Listener(daemon)))
        for name in streams:
            outcome.listener.wait_for_frames(name, RATE)
        _take_stock(daemon, outcome)
        for fault, cure in itertools.islice(itertools.cycle(_FAULTS), rounds):
            _play_round(hit, fault, cure, down_for, outcome)
            _take_stock(daemon, outcome)
        hit.freeze()
        outcome.exit_status, outcome.log = daemon.terminate(), daemon.output
    return outcome


def _play_round(server, fault, cure, down_for, outcome):
    listener = outcome.listener
    first_status = len(listener.statuses)
    getattr(server, fault)()
    listener.wait_for_state("hit", "connecting")
    time.sleep(down_for)
    seen = [status["streams"]["hit"] for status in listener.statuses[first_status:]]
    outcome.outages.append((fault, [(status["state"], status["cause"]) for status in seen]))
    getattr(server, cure)()
    returned = time.monotonic()
    listener.wait_for_frames("hit")
    outcome.recoveries.append(time.monotonic() - returned)
    listener.wait_for_state("hit", "running")


def _take_stock(daemon, outcome):
    """A thread or a descriptor that is on its way out is no leak."""
    for what, counts, spare in (("task", outcome.threads, 0), ("fd", outcome.descriptors, 1)):
        deadline = time.monotonic() + 10
        while (count := daemon.count(what)) > (counts or [count])[0] + spare and time.monotonic() < deadline:
            time.sleep(0.1)
        counts.append(count)
