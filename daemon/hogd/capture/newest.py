"""Reads a camera in a thread of its own, for a consumer that may be slower than it."""

from __future__ import annotations

import threading
from collections.abc import Iterator

from hogd.capture.bursts import BurstPacer
from hogd.capture.faults import SourceError
from hogd.capture.source import Source
from hogd.core.values import Frame

_STOP_CHECK = 0.2
_HEAD_START = 1.0
"""Seconds for the consumer to set itself up, which it does at the first frame."""


class NewestFrames:
    """Takes `source` over, and closes it. Only the newest frame waits; `dropped` counts the others."""

    def __init__(self, source: Source, stop: threading.Event) -> None:
        self.dropped = 0
        self.error: Exception | None = None
        """What ended the stream, if it was neither the camera's goodbye nor `stop`."""
        self._source = source
        self._stop = stop
        self._waiting: Frame | None = None
        self._ended = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._read, name="read camera", daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[Frame]:
        while not self._stop.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._ended, _STOP_CHECK)
                newest, self._waiting, ended = self._waiting, None, self._ended
                self._changed.notify()
            if newest:
                yield newest
            elif ended or self._is_stuck():
                return

    def close(self) -> None:
        """Does not wait long for a camera that hangs."""
        with self._changed:
            self._ended = True
            self._changed.notify()
        self._thread.join(1)

    def _is_stuck(self) -> bool:
        try:
            self._source.check_not_stuck()
        except SourceError as error:
            self.error = error
            return True
        return False

    def _wanted_within(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._waiting is None or self._ended, seconds)

    def _read(self) -> None:
        pacer = BurstPacer(self._source.delivery, _HEAD_START)
        try:
            with self._source as source:
                for frame in source.frames():
                    pacer.hold(frame.pts, self._wanted_within)
                    if self._ended:
                        return
                    with self._changed:
                        self.dropped += self._waiting is not None
                        self._waiting = frame
                        self._changed.notify()
        except Exception as error:
            self.error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()
