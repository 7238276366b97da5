"""What the two ends of the bus agree on."""

from __future__ import annotations

from typing import NamedTuple

import zmq

FINISHED = "finished"
"""The last status of a daemon whose sources have all ended."""
STOPPED = "stopped"
"""The last status of a daemon that was told to stop."""

PAGE_MESSAGES = 500
PAGE_BYTES = 256 * 1024


class Position(NamedTuple):
    """A message's place in its topic."""

    run: str
    seq: int


def new_socket(context: zmq.Context, kind: int, endpoint: str) -> zmq.Socket:
    socket = context.socket(kind)
    socket.linger = 0
    socket.ipv6 = "[" in endpoint
    # The kernel finds peers whose machine has gone. ZeroMQ's own pings would also cut off merely slow ones.
    socket.tcp_keepalive = 1
    socket.tcp_keepalive_idle = 10
    socket.tcp_keepalive_intvl = 5
    socket.tcp_keepalive_cnt = 3
    return socket
