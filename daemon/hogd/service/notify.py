"""The daemon's side of systemd's notification protocol (sd_notify)."""

from __future__ import annotations

import logging
import os
import socket
import time
from pathlib import Path

from hogd.core.atomic_files import write_atomically
from hogd.core.errors import InputError

log = logging.getLogger(__name__)


class Notifier:
    """Does nothing unless systemd named a socket."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._status = ""

    @property
    def supervised(self) -> bool:
        return bool(self._address)

    def ready(self) -> None:
        self._send("READY=1")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def reloaded(self, refusal: str | None) -> None:
        """The protocol cannot say that a reload failed, so the unit's ExecReload waits for a file."""
        if path := os.environ.get("HOGD_RELOAD_RESULT"):
            try:
                write_atomically(Path(path), (refusal or "").encode(errors="replace"))
            except InputError as error:
                log.warning("systemd could not be notified: %s", str(error))
        self.ready()

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def feed_watchdog(self) -> None:
        self._send("WATCHDOG=1")

    def status(self, text: str) -> None:
        """The line that `systemctl status` shows."""
        if text != self._status:
            self._status = text
            self._send("STATUS=" + " ".join(text.split()))  # A line break would start another assignment.

    def _send(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.settimeout(0.5)
                channel.sendto(message.encode(errors="replace"), self._address)
        except OSError as error:
            log.warning("systemd could not be notified: %s", str(error))
