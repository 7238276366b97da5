"""Ports for servers that start later. One that is merely free now may be given to another test meanwhile."""

import contextlib
import functools
import itertools
import socket

_BELOW_EPHEMERAL = range(20_000, 32_000)
_SHARE = 400


@functools.cache
def _own_ports():
    """A share that no other test process uses while this one lives, and the socket whose name claims it."""
    claim = socket.socket(socket.AF_UNIX)
    for first in _BELOW_EPHEMERAL[::_SHARE]:
        with contextlib.suppress(OSError):
            claim.bind(f"\0hogd-test-ports-{first}")
            return itertools.cycle(range(first, first + _SHARE, 2)), claim
    raise RuntimeError("too many test processes at once")


def free_port():
    """The next one is free too, for a replay socket."""
    ports, _ = _own_ports()
    for port in itertools.islice(ports, _SHARE):
        with contextlib.suppress(OSError), socket.socket() as probe, socket.socket() as next_probe:
            for offset, each in enumerate((probe, next_probe)):
                each.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # As servers do.
                each.bind(("127.0.0.1", port + offset))
            return port
    raise RuntimeError("every port of this process's share is in use")
