"""Writes and prunes clips in a thread of its own, so that neither frames nor events wait for them."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque

from hogd.config.outputs import StoreConfig
from hogd.core.errors import HogdError
from hogd.core.evidence import Clip
from hogd.outputs.evidence.clip_folder import ClipFolder

log = logging.getLogger(__name__)

_WAITING_BYTES = 64 * 2**20
_PRUNE_EVERY = 600.0
_DAY = 86_400


class ClipWriter:
    def __init__(self, config: StoreConfig) -> None:
        self._config = config
        self._folder = ClipFolder(config.path)
        self._queue: deque[Clip] = deque()
        self._changed = threading.Condition()
        self._closing = self._reconfigured = False
        self._thread = threading.Thread(target=self._work, name="clips", daemon=True)
        self._thread.start()

    def add(self, clip: Clip) -> None:
        with self._changed:
            if sum(len(waiting.content) for waiting in self._queue) > _WAITING_BYTES:
                log.error("the clip %s is lost, as the disk does not keep up", clip.id)
            else:
                self._queue.append(clip)
                self._changed.notify()

    def reconfigure(self, config: StoreConfig) -> None:
        with self._changed:
            self._config, self._reconfigured = config, True
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()

    def wait_closed(self, timeout: float) -> bool:
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _work(self) -> None:
        clip = None
        while True:
            cap = 1024 * 2**20
            try:
                self._folder.prune(time.time() - self._config.retention_days * _DAY, cap)
                if clip:
                    self._folder.add(clip, cap)
            except (OSError, HogdError) as error:
                cause = getattr(error, "strerror", None) or str(error)
                log.error("cannot keep a clip in %s: %s", self._folder.path, cause)
            with self._changed:
                self._changed.wait_for(
                    lambda: self._queue or self._closing or self._reconfigured, _PRUNE_EVERY
                )
                if self._closing and not self._queue:
                    return
                clip, self._reconfigured = self._queue.popleft() if self._queue else None, False
