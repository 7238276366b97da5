"""The event store as an output. It alone stands before the others: they get an event after its commit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from hogd.config.daemon import Config
from hogd.config.outputs import StoreConfig
from hogd.core.messages import Envelope, Message, events_topic
from hogd.outputs.output import Output
from hogd.outputs.store.counting import CountKey
from hogd.outputs.store.reader import StoreReader
from hogd.outputs.store.recorder import Recorder


class StoreOutput(Output):
    """It has events numbered as it commits them, so that one which it must drop leaves no hole."""

    def __init__(
        self,
        config: StoreConfig,
        run: str,
        number: Callable[[Envelope], Envelope],
        deliver: Callable[[Envelope], None],
    ) -> None:
        self._recorder = Recorder(
            config, run, lambda event: number(_addressed(event)).message, lambda e: deliver(_addressed(e))
        )

    @property
    def earlier_totals(self) -> Counter[CountKey]:
        return self._recorder.earlier_totals

    def put(self, envelope: Envelope) -> None:
        self.put_together([envelope])

    def put_together(self, envelopes: Sequence[Envelope]) -> None:
        """The events of one frame, which share a snapshot."""
        self._recorder.add([envelope.message for envelope in envelopes], envelopes[0].analysed)

    def health(self) -> Message:
        return self._recorder.status()

    def has_room(self) -> bool:
        return not self._recorder.busy

    def reload(self, config: Config) -> None:
        assert config.store is not None
        self._recorder.reconfigure(config.store)

    def close(self) -> None:
        self._recorder.close()

    def wait_closed(self, timeout: float) -> bool:
        return self._recorder.wait_closed(timeout)


def stored_events(
    path: Path, stream: str, start: tuple[str, int], end: tuple[str, int], limit: int
) -> list[bytes]:
    with StoreReader(path) as reader:
        return reader.between(stream, start, end, limit)


def _addressed(event: Message) -> Envelope:
    return Envelope(events_topic(event["stream"]), event)
