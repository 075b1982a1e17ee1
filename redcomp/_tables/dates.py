"""Reads dates as people write them: 2024-01-31, 31.1.2024, 1/31/24 2:30 PM or 31 Jan 2024."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..plugin import Array
from .schema import Schema
from .spelling import is_missing, settle, table_keys
from .table import Table

_ORDERS = ("day-first", "month-first")
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for n in (3, 4, None)}
_DAY_OR_MONTH = r"(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?"
_GAP = r"(?:[-/]|[.,] ?| )"
_TIME = r"(?:(?:t|,? +)(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)? ?(z|utc|[-+]\d\d(?::?\d\d)?)?)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.]{_DAY_OR_MONTH}[-/.](\d\d?){_TIME}")
_YEAR_LAST = re.compile(rf"{_DAY_OR_MONTH}{_GAP}{_DAY_OR_MONTH}{_GAP}(\d{{4}}|\d\d){_TIME}")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* ")
_RUN_TOGETHER = re.compile(r"^(\d\d?)([a-z]{3})(?=\d\d)")  # 17Jul2023
_CENTURY_TURNS = 69  # as in POSIX
_SAMPLED = 200


def holds_dates(cells: Any) -> bool:
    sample = cells[cells != ""].iloc[:_SAMPLED]
    sample = sample[~is_missing(sample)]
    return sum(_as_iso(cell, _ORDERS[0]) is not None for cell in sample) > len(sample) / 2


class DateReader:
    """Reads one table's dates, and keeps the orders that it met, for the schema."""

    def __init__(self, table: Table, schema: Schema) -> None:
        self.table = table
        self.orders: dict[str, str] = {}
        self._witnesses: Sequence[str] = [table.find(name) for name in schema.dates]
        self._learned = table_keys(table, schema.date_orders)

    def read(self, name: str) -> Array:
        """Days since 1970, NaN where missing. A time with no zone counts as UTC."""
        cells = self.table.column(name)
        readings = _readings(cells)
        order = self.table.style.dates or _proof(readings)
        first, second = readings.values()
        if order is None and len(doubtful := cells[np.abs(first - second) > 0]):
            shown = {
                other: proof
                for other in self._witnesses
                if other != name and (proof := _proof(_readings(self.table.column(other))))
            }
            if (order := settle(shown, self._learned, self._learned.get(name))) is None:
                raise ValueError(
                    f"{self._quote(name, doubtful)}, in which the day or the month may come first; "
                    "say which, with --dates day-first or --dates month-first"
                )
        if order:
            self.orders[name] = order
        days = readings[order] if order else first
        unread = cells[np.isnan(days)]
        if len(strays := unread[~is_missing(unread)]):
            raise ValueError(
                f"{self._quote(name, strays)}, which is not a {f'{order} ' if order else ''}date; "
                "write it as 2024-01-31, give --dates, or name the column in --drop or --categorical"
            )
        if any(
            (parts := _YEAR_LAST.fullmatch(c.lower())) and len(parts[3]) == 2 for c in cells.iloc[:_SAMPLED]
        ):
            note = f"column {name!r} has years of two digits: read as the last part, from 1969 to 2068"
            warnings.warn(note, stacklevel=2)
        return days

    def _quote(self, name: str, cells: Any) -> str:
        return f"{self.table.place(name, cells.index[0])} has {cells.iloc[0]!r}"


def _readings(cells: Any) -> dict[str, Array]:
    """The days that the cells mean in each order."""
    codes, distinct = pd.factorize(cells.to_numpy(dtype=object))
    # pandas would also take a bare year, or a word such as "now".
    is_iso = pd.Series(distinct, dtype=object).str.match(r"\d{4}-\d\d-\d\d").to_numpy(dtype=bool)
    iso = _days(np.where(is_iso, distinct, None))
    others = np.isnan(iso)
    readings = {}
    for order in _ORDERS:
        days = iso.copy()
        days[others] = _days([_as_iso(cell, order) for cell in distinct[others]])
        readings[order] = days[codes]
    return readings


def _proof(readings: dict[str, Array]) -> str | None:
    """The order, by the first cell that is a date in only one."""
    day_first, month_first = (~np.isnan(readings[order]) for order in _ORDERS)
    telling = np.flatnonzero(day_first != month_first)
    return _ORDERS[int(month_first[telling[0]])] if len(telling) else None


def _as_iso(cell: str, order: str) -> str | None:
    """The cell in ISO 8601's form, if it has the shape of a date. That day need not exist."""
    cell = _WEEKDAY.sub("", cell.lower().replace("\u202f", " "))
    cell = _RUN_TOGETHER.sub(r"\1 \2 ", cell)
    if parts := _YEAR_FIRST.fullmatch(cell):
        year, month, day, hour, minutes, half, zone = parts.groups()
    elif parts := _YEAR_LAST.fullmatch(cell):
        day, month, year, hour, minutes, half, zone = parts.groups()
        if day.isalpha() or (order == "month-first" and month.isdigit()):
            day, month = month, day
        if len(year) == 2:
            if (day + month).isdigit() and re.search("[ ,]", cell[: parts.start(3)]):  # 1,5,12 is a list
                return None
            year = ("20" if int(year) < _CENTURY_TURNS else "19") + year
    else:
        return None
    if not day.isdigit() or not (month.isdigit() or month in _MONTHS):
        return None
    date = f"{year}-{int(_MONTHS.get(month, month)):02}-{int(day):02}"
    if hour is None:
        return date
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    return f"{date}T{hours:02}{minutes}{zone if zone and zone[0] in '+-' else ''}"


def _days(cells: Any) -> Array:
    times = pd.to_datetime(pd.Series(cells, dtype=object), format="ISO8601", utc=True, errors="coerce")
    days: Array = (times.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    return days
