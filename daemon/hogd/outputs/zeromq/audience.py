"""The connections to the publishing socket, which ZeroMQ does not tell apart by itself."""

from __future__ import annotations

import contextlib
import math
import os
import socket as posix
import sys
import time

import zmq

from hogd.outputs.zeromq.listening import Gate, sender_key


class Audience:
    """Knows connections by their file descriptor. To be made before the socket is bound."""

    def __init__(self, socket: zmq.Socket, gate: Gate | None) -> None:
        self._socket = socket
        self._gate = gate
        self.monitor = socket.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
        self.left_at = -math.inf
        """When a subscriber last went, on the monotonic clock."""
        self._connected: set[int] = set()
        self._keys: dict[int, str | None] = {}

    def __len__(self) -> int:
        """Subscribers, however many topics each has asked for."""
        return len(self._keys)

    def update(self) -> None:
        self._note_connections()
        while self._socket.poll(0):
            frame = self._socket.recv(copy=False)
            self._note_connections()
            if frame.bytes.startswith(b"\x01") and (descriptor := _descriptor_of(frame)) in self._connected:
                self._keys[descriptor] = sender_key(frame)
        if self._gate is not None:
            self._cut_off_revoked(self._gate)

    def hold_open(self) -> list[posix.socket]:
        """Copies of the subscribers' connections, which outlive ZeroMQ's own."""
        self.update()
        return [connection for descriptor in list(self._keys) if (connection := self._copy(descriptor))]

    def close(self) -> None:
        self._socket.disable_monitor()
        self.monitor.close(0)

    def _note_connections(self) -> None:
        while self.monitor.poll(0):
            report = self.monitor.recv_multipart()[0]
            event, descriptor = (int.from_bytes(part, sys.byteorder) for part in (report[:2], report[2:]))
            if descriptor in self._keys:
                self.left_at = time.monotonic()
                del self._keys[descriptor]
            if event == zmq.EVENT_ACCEPTED:
                self._connected.add(descriptor)
            else:
                self._connected.discard(descriptor)

    def _cut_off_revoked(self, gate: Gate) -> None:
        for descriptor in [descriptor for descriptor, key in self._keys.items() if key not in gate.clients]:
            if connection := self._copy(descriptor):
                with connection, contextlib.suppress(OSError):
                    connection.shutdown(posix.SHUT_RDWR)
            self._keys.pop(descriptor, None)

    def _copy(self, descriptor: int) -> posix.socket | None:
        try:
            copy = os.dup(descriptor)
        except OSError:
            return None
        # ZeroMQ reports a disconnection before it closes the descriptor, so this shows a reused number.
        self._note_connections()
        if descriptor in self._keys:
            return posix.socket(fileno=copy)
        os.close(copy)
        return None


def see_off(connections: list[posix.socket]) -> None:
    """Waits until each peer has read all and hung up.

    A slow subscriber would otherwise lose what still lies in the kernel's buffers when the daemon exits.
    """
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.shutdown(posix.SHUT_WR)
    for connection in connections:
        with connection, contextlib.suppress(OSError):
            connection.setblocking(True)
            while connection.recv(4096):
                pass


def _descriptor_of(frame: zmq.Frame) -> int:
    try:
        return int(frame.get(zmq.SRCFD))
    except zmq.ZMQError:
        return -1
