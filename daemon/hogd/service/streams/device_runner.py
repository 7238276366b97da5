"""The two threads that serve one device.

One keeps the engine's slots full. The other tracks and publishes, so that Python's share of a frame overlaps
the copying of the next ones and the wait for the device. Work passes between them a batch at a time.
"""

from __future__ import annotations

import queue
import threading
from collections import deque
from collections.abc import Callable

from hogd.core.errors import DeviceError, InputError
from hogd.core.values import Detections, Frame
from hogd.engine.engine import Engine, Job
from hogd.engine.motion_gate import MotionGate
from hogd.opencl.device import Device
from hogd.service.streams.frame_queue import Mark
from hogd.service.streams.scheduler import Batch, Lane, Marked, Retain, Scheduler
from hogd.service.streams.stream import Stream
from hogd.service.threads import Step, start_thread

_Frames = list[tuple[Lane[Stream], Frame]]

_BATCHES_HANDED_OVER = 4
"""Enough that one slow frame in analytics, such as a health check, does not leave the device idle."""
_GPU_GATHERING = 0.02
"""Seconds. A batch costs the host and a GPU little more than one frame, and processes take turns on a GPU."""
_CORNER = 16
"""Enough of a frame to build the motion gate's kernel on, with no memory for a scan."""


class DeviceRunner:
    """A stream's fault fails that stream alone. The device's goes to `on_fault`, and ends the worker."""

    def __init__(self, device: Device, on_fault: Callable[[Exception], None]) -> None:
        self.device = device
        self.scheduler: Scheduler[Stream] = Scheduler(0.0 if device.is_cpu else _GPU_GATHERING)
        self._engine = Engine(device)
        self._on_fault = on_fault
        self._submitted: deque[_Frames] = deque()
        self._collected: queue.Queue[tuple[_Frames, list[Detections]]] = queue.Queue(_BATCHES_HANDED_OVER)
        self._one_preparation = threading.Lock()
        self._gate_is_built = False
        self._preparing, self._feeding, self._finishing = Step(), Step(), Step()
        start_thread("engine", self._feed)
        start_thread("analytics", self._finish)

    @property
    def stuck_for(self) -> float:
        """Seconds spent on the oldest unfinished step; 0 when there is nothing to do."""
        return max(self._preparing.age, self._feeding.age, self._finishing.age)

    def prepare(self, stream: Stream, frame: Frame) -> None:
        """Builds all that such frames need. Any thread may call it, while the other streams keep running."""
        key = (stream.settings, frame.size)
        self.scheduler.assign(stream.lane, key)
        with self._one_preparation, self._preparing:
            if not stream.stopping.is_set():
                self._engine.prepare(*key)
                stream.lane.batch_size = self._engine.batch_size(*key)
                self._warm_extras(stream, frame)
        if stream.stopping.is_set():
            self.scheduler.tidy()

    def _warm_extras(self, stream: Stream, frame: Frame) -> None:
        """These would otherwise be configured on first use, in the threads that all streams share."""
        stream.prepare(frame.size)
        if stream.uses_gate and not self._gate_is_built:
            scratch = Engine(self.device, slots=1, batch=1)
            scratch.submit(stream.settings, [Job(frame.luma[:_CORNER, :_CORNER], gate=MotionGate())])
            scratch.collect()
            self._gate_is_built = True

    def _feed(self) -> None:
        try:
            while True:
                self._feed_once()
        except Exception as error:
            self._on_fault(error)

    def _feed_once(self) -> None:
        task = None if self._engine.full else self.scheduler.take(wait=not self._submitted)
        with self._feeding:
            if isinstance(task, Batch):
                self._submit(task)
            elif isinstance(task, Marked):
                self._pass_mark(task.lane.owner, task.mark)
            elif isinstance(task, Retain):
                self._engine.retain(task.keys)
            else:
                self._collect(self._submitted.popleft())

    def _collect(self, frames: _Frames) -> None:
        try:
            self._collected.put((frames, self._engine.collect()))
        except InputError as error:
            self._give_up(frames, error)

    def _submit(self, batch: Batch[Stream]) -> None:
        frames: _Frames = []
        jobs: list[Job] = []
        for lane, frame in batch.frames:
            try:
                jobs.append(lane.owner.job(frame))
                frames.append((lane, frame))
            except Exception as error:
                self._give_up([(lane, frame)], error)
        if jobs:
            try:
                self._engine.submit(batch.settings, jobs)
                self._submitted.append(frames)
            except InputError as error:
                self._give_up(frames, error)

    def _give_up(self, frames: _Frames, error: Exception) -> None:
        for lane, _ in frames:
            lane.owner.fail(error)
        self.scheduler.done(lane for lane, _ in frames)

    def _pass_mark(self, stream: Stream, mark: Mark) -> None:
        try:
            stream.interrupt()
        except Exception as error:
            stream.fail(error)
        if mark is Mark.END:
            stream.end()

    def _finish(self) -> None:
        while True:
            frames, results = self._collected.get()
            with self._finishing:
                for (lane, frame), detections in zip(frames, results, strict=True):
                    self._finish_frame(lane.owner, frame, detections)
                self.scheduler.done(lane for lane, _ in frames)

    def _finish_frame(self, stream: Stream, frame: Frame, detections: Detections) -> None:
        try:
            stream.finish(frame, detections)
        except DeviceError as error:
            self._on_fault(error)
        except Exception as error:
            stream.fail(error)
