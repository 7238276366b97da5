"""A stand-in for systemd, which listens on a real socket."""

import contextlib
import socket


class Manager:
    def __init__(self, channel, address):
        self._channel = channel
        self._heard = []
        self.env = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "60000000"}

    def heard(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                self._heard += self._channel.recv(4096, socket.MSG_DONTWAIT).decode().split("\n")
        return self._heard
