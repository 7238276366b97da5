"""Queries of the tables that outlast retention."""

from __future__ import annotations

import math
from typing import Any

from hogd.outputs.store import quarters, schema
from hogd.outputs.store.reader import StoreReader

# With max() only once, SQLite takes last_occupancy from the same row.
_SUMS = """
    SELECT stream, type, name, direction, sum(count), group_concat(peak), max(last_time), last_occupancy,
        group_concat(dwells)
    FROM quarters WHERE start >= ? AND start < ? GROUP BY stream, type, name, direction"""
# A stream that was watched before and after, but not in between, is there with its last span before.
_WATCHED = """
    WITH within AS (SELECT * FROM watched WHERE until >= ?1 AND since < ?2)
    SELECT * FROM within UNION ALL
    SELECT stream, max(since), until, subjects FROM watched WHERE since < ?1 GROUP BY stream
    HAVING stream IN (SELECT stream FROM watched WHERE since >= ?2 EXCEPT SELECT stream FROM within)
    ORDER BY 2"""


class SummaryReader(StoreReader):
    def extent(self) -> tuple[float, float]:
        """The first and the last time of which anything is known. Infinite if there is none."""
        table, time = ("events", "time") if self.version == 1 else ("quarters", "start")
        [(first, last)] = self._rows(
            f"""SELECT min(first), max(last) FROM (
                SELECT (SELECT min({time}) FROM {table}) AS first, (SELECT max({time}) FROM {table}) AS last
                UNION ALL SELECT min(since), max(until) FROM watched)"""
        )
        return (math.inf, -math.inf) if first is None else (first, last)

    def logged_since(self) -> float:
        """From when on the store says at what times it was watching."""
        return math.inf if self.version == 1 else self.states().get(schema.UPGRADED, -math.inf)

    def sums(self, since: int, until: int) -> list[Any]:
        """Rows of _SUMS. Version 1 has no roll-up, so that is first made from the events."""
        if self.version == 1:
            with self._database:
                self._rows("DELETE FROM quarters")
                self._rows(quarters.ADD_BETWEEN, since, until)
        return self._rows(_SUMS, since, until)

    def occupancy_before(self, stream: str, name: str, time: int) -> int:
        query = """
            SELECT start, last_time, -last_occupancy FROM quarters
            WHERE start < ? AND stream = ? AND name = ? AND last_occupancy IS NOT NULL
            ORDER BY start DESC LIMIT 64"""
        return -max(self._rows(query, time, stream, name), default=(0, 0, 0))[2]

    def watched(self, since: float, until: float) -> list[Any]:
        return self._rows(_WATCHED, since, until)

    def heat(self, stream: str, since: float, until: float) -> list[Any]:
        query = "SELECT aspect, cells FROM heat WHERE stream = ? AND start >= ? AND start < ? ORDER BY start"
        return self._rows(query, stream, since, until)

    def view(self, stream: str) -> tuple[bytes, bool] | None:
        """A JPEG, and whether it was made under `pictures: blurred`."""
        return next(iter(self._rows("SELECT jpeg, blurred FROM views WHERE stream = ?", stream)), None)
