"""One configured stream while the daemon runs it: its analysis, its state and its counts."""

from __future__ import annotations

import logging
import threading
import time
from typing import Any, Literal

from hogd.config.stream import StreamConfig
from hogd.core.errors import HogdError
from hogd.core.values import Detections, Frame, Size
from hogd.engine.engine import Job
from hogd.pipeline.stream_analysis import StreamAnalysis
from hogd.service.streams.meter import Meter
from hogd.service.streams.result_sink import ResultSink
from hogd.service.streams.scheduler import Scheduler
from hogd.service.threads import Step

log = logging.getLogger(__name__)

State = Literal["connecting", "running", "stalled", "ended", "failed"]

SHORTEST_STALL = 2.0
LATE = 1.0
"""Seconds behind real time from which a paced recording's status gives that as a cause."""


class Stream:
    """Its reader reports on the source, and its worker calls `job`, `finish`, `interrupt` and `end`."""

    def __init__(
        self,
        name: str,
        config: StreamConfig,
        analysis: StreamAnalysis,
        scheduler: Scheduler[Stream],
        outputs: ResultSink,
    ) -> None:
        self.name = name
        self.config = config
        self.settings = analysis.settings
        self.lane = scheduler.open(self, live=config.live, sequential=analysis.sequential)
        self.meter = Meter()
        self.reading = Step()
        """Wraps each wait for the source's next frame."""
        self.frame_interval = 0.0
        self.behind = 0.0
        """Seconds by which a paced recording is late."""
        self.error: HogdError | None = None
        self.stopping = threading.Event()
        self.finished = threading.Event()
        """Its last message has been published."""
        self._analysis = analysis
        self._analysing = threading.Lock()
        self._scheduler = scheduler
        self._outputs = outputs
        self._condition: tuple[State, str | None] = ("connecting", None)
        self._latest_capture = time.time()
        self._cut_short = False

    def report(self, state: State, cause: str | None = None) -> None:
        self._condition = (state, cause)

    def stop(self) -> None:
        """Reads no more. The frames in flight are finished, and then it ends."""
        self._cut_short = not self.finished.is_set()
        self.stopping.set()
        self._scheduler.close(self.lane, discard=True)

    def fail(self, error: Exception, *, discard: bool = True) -> None:
        """Ends this stream alone. Without `discard`, the frames already read are still analysed."""
        if self.error is None:
            known = isinstance(error, HogdError)
            self.error = error if isinstance(error, HogdError) else HogdError(f"internal error: {error!r}")
            log.error("%s: failed: %s", self.name, str(self.error), exc_info=None if known else error)
        self.stopping.set()
        self._scheduler.close(self.lane, discard=discard)

    def prepare(self, size: Size) -> None:
        self._analysis.prepare(size)

    def job(self, frame: Frame) -> Job:
        return self._analysis.job(frame)

    def finish(self, frame: Frame, detections: Detections) -> None:
        with self._analysing:
            if self.finished.is_set():
                return
            analysed = self._analysis.finish(frame, detections)
            self._outputs.publish(self.name, analysed)
        self._latest_capture = frame.time
        self.meter.occupancy = analysed.occupancy
        self.meter.waited += time.time() - frame.captured
        self.meter.analysed += 1

    def interrupt(self) -> None:
        """Ends the tracks, so that everyone in a zone leaves it."""
        with self._analysing:
            self._close_zones()

    def end(self) -> None:
        # The time-out matters only when a stop gives up on a device that hangs inside `finish`.
        if self._analysing.acquire(timeout=0.1):
            try:
                self._close_zones()
            finally:
                self.finished.set()
                self._analysing.release()

    def status(self) -> dict[str, Any]:
        state, cause = self._state()
        return {
            "state": state,
            "cause": cause,
            "source": self.config.shown_source,
            **self.meter.read(),
            "dropped": self.lane.inbox.dropped + self.meter.unprepared,
            "behind": round(self.behind, 2) if state == "running" else 0.0,
        }

    def _close_zones(self) -> None:
        if not self.finished.is_set() and (events := self._analysis.interrupt()):
            self._outputs.publish_events(self.name, events, self._latest_capture)
        self.meter.occupancy = dict.fromkeys(self.meter.occupancy, 0)

    def _state(self) -> tuple[State, str | None]:
        if self.error:
            return "failed", str(self.error)
        if self.finished.is_set():
            return "ended", "stopped" if self._cut_short else None
        state, cause = self._condition
        if state != "running":
            return state, cause
        if (silence := self.reading.age) > max(SHORTEST_STALL, 3 * self.frame_interval):
            return "stalled", f"no frame for {silence:.0f} s"
        if fault := self._analysis.camera_fault:
            return state, f"camera {fault}"
        if not cause and self.behind > LATE:
            return state, f"{self.behind:.0f} s behind real time"
        return state, cause
