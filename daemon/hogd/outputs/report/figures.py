"""A report's figures, from the store's roll-up."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cache, partial
from itertools import pairwise

import numpy as np
import orjson

from hogd.core.errors import InputError
from hogd.core.messages import ALERT_RAISED, Message, areas_topic, kind_of
from hogd.outputs.report.coverage import KINDS, Coverage, Subject
from hogd.outputs.report.periods import By, period_edges, period_names
from hogd.outputs.store.reader import Selection
from hogd.outputs.store.summaries import SummaryReader

FIGURES = ("in", "out", "left", "right", "peak", "mean_wait", "p95_wait", "alerts")
COLUMNS = ("kind", "stream", "name", "status", "watched", *FIGURES)
"""After the period's, which is named `hour`, `day` or `week`."""

_MOST_ROWS = 2_000_000
_UNSEEN_FORGIVEN = 30.0
_KIND_OF_TYPE = {"line_crossed": "line", "zone_entered": "zone", "zone_left": "zone", "loitering": "zone"}
_FIGURE_OF_TYPE = {"zone_entered": "in", "zone_left": "out", ALERT_RAISED: "alerts"}
_COUNTED = {"area": ("in", "out"), "line": ("left", "right"), "zone": ("in", "out"), "rule": ("alerts",)}


@dataclass(frozen=True)
class Series:
    subject: Subject
    rows: list[Message]
    """One for each period: `status`, `watched`, and those of FIGURES that are known."""
    total: Message
    """Those of FIGURES, for the whole time."""


@dataclass(frozen=True)
class Report:
    by: By
    zone: tzinfo | None
    edges: list[int]
    """Unix times: each period's start, and the last one's end."""
    periods: list[str]
    series: list[Series]
    streams: list[str]
    """Those that were watched, with or without lines and zones."""

    def rows(self) -> Iterator[Message]:
        subjects = [series.subject._asdict() for series in self.series]
        for index, period in enumerate(self.periods):
            for subject, series in zip(subjects, self.series, strict=True):
                yield {self.by: period, **subject, **series.rows[index]}


@dataclass(slots=True)
class _Tally:
    """Of one subject in one period."""

    counts: defaultdict[str, int] = field(default_factory=partial(defaultdict, int))
    peak: int = 0
    last: tuple[float, int] = (-math.inf, 0)
    """The time of the last change, and the occupancy after it, negated: of two in a frame, the lower wins."""
    reset_at_start: bool = False
    waits: list[str] = field(default_factory=list)


def build_report(reader: SummaryReader, selection: Selection, by: By, zone: tzinfo | None) -> Report:
    """By the selection's streams, names and times. Left open, a time is the store's first or last."""
    now, (first, last), logged_since = time.time(), reader.extent(), reader.logged_since()
    since = selection.since if math.isfinite(selection.since) else first
    until = min(selection.until, max(now, last + 1)) if math.isfinite(selection.until) else last + 1e-3
    if not since < until:
        return Report(by, zone, [], [], [], [])
    edges = period_edges(since, until, by, zone)
    coverage = Coverage(reader.watched(edges[0], edges[-1]), now)
    tallies = _tally(reader, edges)
    subjects = sorted(
        (s for s in {*coverage.subjects, *tallies} if _is_selected(s, coverage.streams_of(s), selection)),
        key=lambda subject: (KINDS.index(subject.kind), subject),
    )
    if len(subjects) * len(edges) > _MOST_ROWS:
        raise InputError(f"that is over {_MOST_ROWS} rows; choose a shorter time, longer periods or a name")
    ends = np.minimum(edges, max(now, last))
    series = []
    for subject in subjects:
        own, seen = tallies[subject], np.diff(coverage.seconds_until(subject, ends)).tolist()
        rows = [
            _status(seen[index], length, own.get(index), logged=edges[index] >= logged_since)
            for index, length in enumerate(np.diff(ends).tolist())
        ]
        if subject.kind in ("area", "zone"):
            stream = subject.stream or areas_topic(subject.name)
            _add_peaks(subject, rows, own, reader.occupancy_before(stream, subject.name, edges[0]))
        series.append(_series(subject, rows, own, coverage.inward.get(subject)))
    streams = sorted(coverage.streams.intersection(selection.streams or coverage.streams))
    return Report(by, zone, edges, period_names(edges, by, zone), series, streams)


def _tally(reader: SummaryReader, edges: list[int]) -> dict[Subject, dict[int, _Tally]]:
    tallies: dict[Subject, dict[int, _Tally]] = defaultdict(lambda: defaultdict(_Tally))
    subject_of = cache(_subject_of)
    for index, (start, end) in enumerate(pairwise(edges)):
        for stream, type, name, direction, count, peaks, last_time, occupancy, dwells in reader.sums(
            start, end
        ):
            if not (subject := subject_of(stream, type, name)):
                continue
            tally = tallies[subject][index]
            tally.counts[_FIGURE_OF_TYPE.get(type, direction)] += count
            if occupancy is not None:
                tally.peak = max(tally.peak, max(map(int, peaks.split(","))) + (type == "zone_left"))
                tally.last = max(tally.last, (last_time, -occupancy))
                tally.reset_at_start |= direction == "reset" and last_time == start
            if dwells:
                tally.waits.append(dwells)
    return tallies


def _subject_of(stream: str, type: str, name: str) -> Subject | None:
    if "/" in stream:
        return Subject("area" if kind_of(stream) == "areas" else "rule", "", name)
    return Subject(_KIND_OF_TYPE[type], stream, name) if type in _KIND_OF_TYPE else None


def _is_selected(subject: Subject, streams: Collection[str], selection: Selection) -> bool:
    on_stream = not selection.streams or any(stream in selection.streams for stream in streams)
    return on_stream and (not selection.names or subject.name in selection.names)


def _status(seen: float, length: float, tally: _Tally | None, *, logged: bool) -> Message:
    """The first release did not log when it was watching."""
    if not logged and not seen:
        return {"status": "unknown"}
    if seen and length - seen <= min(_UNSEEN_FORGIVEN, length / 2):
        return {"status": "ok", "watched": 1}
    counted = tally and any(tally.counts[figure] for figure in FIGURES)
    return {"status": "partial" if seen or counted else "down", "watched": round(seen and seen / length, 3)}


def _add_peaks(subject: Subject, rows: list[Message], tallies: dict[int, _Tally], carried: int) -> None:
    """Those who were there when a period began count, but a zone forgets them while it is not seen."""
    for index, row in enumerate(rows):
        tally = tallies.get(index)
        if subject.kind == "zone" and not tally and row["status"] != "ok":
            carried = 0
        row["peak"] = carried
        if tally:
            row["peak"] = tally.peak if tally.reset_at_start else max(tally.peak, carried)
            carried = -tally.last[1]


def _series(subject: Subject, rows: list[Message], tallies: dict[int, _Tally], inward: str | None) -> Series:
    counted = {figure: figure for figure in _COUNTED[subject.kind]}
    if inward:
        counted |= {"in": inward, "out": "left" if inward == "right" else "right"}
    all_waits, nothing = list[float](), _Tally()
    for index, row in enumerate(rows):
        tally = tallies.get(index, nothing)
        counts = {figure: tally.counts[key] for figure, key in counted.items()}
        if row["status"] in ("ok", "partial") or any(counts.values()):
            row |= counts
        else:
            row.pop("peak", None)
        if tally.waits:
            all_waits += (waits := sorted(orjson.loads(f"[{','.join(tally.waits)}]")))
            row |= _wait_figures(waits)
    known = [row for row in rows if next(iter(counted)) in row]
    total = {figure: sum(row[figure] for row in known) for figure in counted} if known else {}
    if known and "peak" in known[0]:
        total["peak"] = max(row["peak"] for row in known)
    return Series(subject, rows, total | (_wait_figures(np.sort(all_waits).tolist()) if all_waits else {}))


def _wait_figures(ordered: list[float]) -> Message:
    rank = 0.95 * (len(ordered) - 1)
    low, high = ordered[math.floor(rank)], ordered[math.ceil(rank)]
    return {
        "mean_wait": round(sum(ordered) / len(ordered), 2),
        "p95_wait": round(low + (high - low) * (rank % 1), 2),
    }
