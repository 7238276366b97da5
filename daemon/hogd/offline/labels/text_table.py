"""Tables of numbers in text files, as programs, people and spreadsheets write them.

`csv` splits the cells. `numpy.loadtxt` and pandas want one delimiter and a known header, and cannot name the
line of a bad value once titles and empty rows are skipped. `csv.Sniffer` splits at decimal commas.
"""

from __future__ import annotations

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hogd.core.errors import InputError

LARGEST_NUMBER = 1e9
_FEWEST_COLUMNS = 5


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def read_names(path: Path) -> list[str]:
    """One class to a line."""
    return [name for line in read_text(path).splitlines() if (name := line.strip())]


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int
    cells: list[str]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}")

    def number(self, column: int, name: str) -> float:
        if column >= len(self.cells) or not self.cells[column]:
            raise self.error(f"{name} is missing from column {column + 1}")
        value = _as_number(self.cells[column])
        if value is None or not abs(value) <= LARGEST_NUMBER:
            rule = "a number" if value is None or math.isnan(value) else f"within ±{LARGEST_NUMBER:g}"
            raise self.error(f"{name} is {self.cells[column][:40]!r}; it must be {rule}")
        return value

    def whole_number(self, column: int, name: str) -> int:
        value = self.number(column, name)
        if not value.is_integer():
            raise self.error(f"{name} is {self.cells[column]}; it must be a whole number")
        return int(value)


def parse_table(text: str, path: Path) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the rows under it."""
    rows = list(_rows(text, path))
    first = next((place for place, row in enumerate(rows) if _holds_data(row)), len(rows))
    lone_header = len(rows) == 1 and len(rows[0].cells) >= _FEWEST_COLUMNS
    if rows and first == len(rows) and not lone_header:
        raise rows[0].error("expected rows of numbers")
    header = max(reversed(rows[:first]), key=lambda row: len(row.cells), default=None)
    # Files that were joined together repeat their header.
    return header, [row for row in rows[first:] if header is None or row.cells != header.cells]


def _rows(content: str, path: Path) -> Iterator[Row]:
    for line, text in enumerate(content.split("\n"), start=1):
        text = text.strip().lstrip("\ufeff")
        if text.startswith("#"):
            continue
        try:
            cells = _cells(text)
        except csv.Error as error:
            raise Row(path, line, []).error(str(error)) from None
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(path, line, cells)


def _cells(text: str) -> list[str]:
    delimiter = next((mark for mark in ";\t|," if mark in text), " ")
    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip().strip(",") for cell in cells]


def _holds_data(row: Row) -> bool:
    """A title or a header is mostly words. A first row with one bad value is neither, and gets reported."""
    numbers = sum(_as_number(cell) is not None for cell in row.cells)
    return 2 * numbers > len(row.cells)


def _as_number(cell: str) -> float | None:
    try:
        # A comma survives in a cell only where it is the decimal mark.
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
