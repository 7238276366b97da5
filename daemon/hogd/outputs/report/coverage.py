"""When each line, zone, area and rule could be seen. An area can only while all its doors can."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from hogd.outputs.store.watching import SAVE_EVERY

KINDS = ("area", "line", "zone", "rule")

_Span = tuple[float, float, int]
"""Since, until, and how many streams the subject needed then."""


class Subject(NamedTuple):
    kind: str
    stream: str
    """Empty for an area or a rule."""
    name: str


class Coverage:
    def __init__(self, watched: Iterable[tuple[str, float, float, str]], now: float) -> None:
        """Takes rows of the `watched` table, oldest first."""
        self.streams: set[str] = set()
        self.inward: dict[Subject, str] = {}
        """The direction that leads in, for a line that is a door."""
        self._spans: dict[Subject, dict[str, list[_Span]]] = defaultdict(lambda: defaultdict(list))
        parse = cache(orjson.loads)
        for stream, since, until, subjects in watched:
            self.streams.add(stream)
            if since < until and 0 < now - until < 1.2 * SAVE_EVERY:
                until = now  # The rest may be yet to be saved.
            for kind, named in parse(subjects).items():
                for name, detail in named.items():
                    shared = kind in ("area", "rule")
                    subject = Subject(kind, "" if shared else stream, name)
                    if kind == "line" and detail:
                        self.inward[subject] = detail
                    spans = self._spans[subject][stream]
                    begin = max(since, spans[-1][1]) if spans else since
                    if until >= begin:
                        spans.append((begin, until, detail if shared else 1))

    @property
    def subjects(self) -> Iterable[Subject]:
        return self._spans.keys()

    def streams_of(self, subject: Subject) -> Sequence[str]:
        return [subject.stream] if subject.stream else list(self._spans.get(subject, ()))

    def seconds_until(self, subject: Subject, times: ArrayLike) -> NDArray[np.float64]:
        """For how long in all it had been seen, by each of these times."""
        spans = [span for spans in self._spans.get(subject, {}).values() for span in spans]
        if not spans:
            return np.zeros(np.shape(times))
        since, until, needed = np.array(spans).T
        moments, steps = np.concatenate([since, until]), np.concatenate([1 / needed, -1 / needed])
        order = np.argsort(moments, kind="stable")
        whole = np.cumsum(steps[order])[:-1] > 1 - 1e-6
        seen = np.concatenate([[0], np.cumsum(np.diff(moments[order]) * whole)])
        return np.interp(np.asarray(times, float), moments[order], seen)
