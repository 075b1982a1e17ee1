"""Reads numbers as people write them: 1.234,5 or $1,234.50 or 12 %."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..plugin import Array
from .schema import Schema
from .spelling import AS_CATEGORIES, is_missing, settle, table_keys
from .table import Table

_VARIANTS = str.maketrans("\u2212\u2013\u2019\u00a0\u202f\u2009", "--'   ")
_CURRENCY = r"[A-Z]{0,2}\$|[£¥\u20a0-\u20bf]|USD|EUR|GBP|CHF"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY}|%)? ?(?P<late_sign>-?)(?P<digits>[.,]?\d(?:[\d.,' ]*[\d.,])?)"
    rf"(?P<exponent>(?:[eE][-+]?\d{{1,3}})?) ?(?P<after>{_CURRENCY}|%)?",
    re.ASCII,
)
_OTHER = {".": ",", ",": "."}
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}([{other}' ])\d{{3}}(?:\1\d{{3}})*)(?:[{mark}]\d*)?")
    for mark, other in _OTHER.items()
}
# Among plain numbers, one to a line: a point that cannot be a thousands separator.
_SURE_POINT = re.compile(r"\.(?:(?!\d{3}$)|(?<=\d{4}\.)|(?<!\d\.)|(?<=(?<!\d)0\.))", re.MULTILINE)


class NumberReader:
    """Reads one table's numbers, and keeps the marks that it met, for the schema."""

    def __init__(self, table: Table, witnesses: Sequence[str], learned: Schema | None = None) -> None:
        self.table = table
        self.witnesses = list(witnesses)
        """The columns whose spelling may settle another's."""
        self.decimal_marks: dict[str, str] = {}
        self.thousands_marks: dict[str, str] = {}
        self.units: dict[str, str] = {}
        marks = table_keys(table, learned.decimal_marks if learned else {})
        self._learned_decimal = {name: mark for name, mark in marks.items() if mark}
        self._were_whole = marks.keys() - self._learned_decimal.keys()
        self._learned_units = table_keys(table, learned.units if learned else {})
        self._learned_thousands = table_keys(table, learned.thousands_marks if learned else {})
        self._proofs: dict[str, str | None] = {}

    def read(self, name: str) -> Array:
        """A column of finite numbers, NaN where missing."""
        column = _Column(self.table.column(name))
        plain = self._plain(name, column)
        numbers = column.as_plain if plain is column.cells else _parse_plain(plain)
        then, now = self._learned_units.get(name), self.units.get(name, "")
        # A bare amount is in the column's currency, but a bare 5 may mean 5% or 500%.
        if then and now != then and (now or (then == "%" and (np.abs(numbers) > 1).any())):
            note = f"column {name!r} was in {then} in training, but here has {now or 'bare numbers'}"
            warnings.warn(f"{note}; they are not converted", stacklevel=2)
        unread = column.cells[np.isnan(numbers)]
        if len(strays := unread[~is_missing(unread)]):
            raise ValueError(not_a_number(self.table, name, strays))
        return numbers

    def respell(self, name: str) -> Any:
        """The column's cells with each number written as -1234.5. Other cells stay as they are."""
        return self._plain(name, _Column(self.table.column(name)))

    def _plain(self, name: str, column: _Column) -> Any:
        if self._is_declared(name):
            if "." in column.lines:
                self.decimal_marks[name] = "."
            return column.cells
        if column.is_plain and "." not in column.lines:
            if (np.abs(column.as_plain) >= 1000).any():
                self.decimal_marks[name] = ""
            return column.cells
        mark = self._decimal_mark(name, column)
        if mark:
            self.decimal_marks[name] = mark
        if column.is_plain and mark == ".":
            return column.cells
        self._check_units(name, column)
        mark = mark or "."
        respelled = {}
        for cell, amount in column.amounts.items():
            if not _DIGITS[mark].fullmatch(amount["digits"]):
                raise ValueError(
                    f"{self._quote(name, cell)}, which is not a number with the decimal mark {mark!r}; "
                    f"correct it or give --decimal; {AS_CATEGORIES}"
                )
            if _OTHER[mark] in amount["digits"]:
                self.thousands_marks[name] = _OTHER[mark]
            respelled[cell] = _respelled(amount, mark)
        return column.cells.map(lambda cell: respelled.get(cell, cell))

    def _decimal_mark(self, name: str, column: _Column) -> str | None:
        """None if the column has neither point nor comma."""
        if mark := self.table.style.decimal or column.proof:
            return mark
        if not (written := [mark for mark in _OTHER if mark in column.lines]):
            return None
        shown = {other: mark for other in self.witnesses if other != name and (mark := self._proof(other))}
        # Training vouches only for marks that it met in this column.
        learned = self._learned_decimal.get(name)
        is_familiar = set(written) <= {learned, self._learned_thousands.get(name)}
        if mark := settle(shown, self._learned_decimal, learned if is_familiar else None):
            if not shown and mark == "," and "." in written:
                note = (
                    f"column {name!r}: points separate thousands, as in training; --decimal . says otherwise"
                )
                warnings.warn(note, stacklevel=2)
            return mark
        has_commas = self.table.has_semicolons or "," in {*shown.values(), *self._learned_decimal.values()}
        if column.is_plain and not has_commas and name not in self._were_whole:
            return "."
        if doubtful := [cell for cell in column.amounts if "." in cell or "," in cell]:
            raise ValueError(
                f"{self._quote(name, doubtful[0])}, in which the mark may separate thousands or decimals; "
                "give the decimal mark, with --decimal . or --decimal ,"
            )
        return None

    def _proof(self, name: str) -> str | None:
        if name not in self._proofs:
            self._proofs[name] = None
            if not self._is_declared(name):
                column = _Column(self.table.column(name))
                if not len(column.words):
                    self._proofs[name] = column.proof
        return self._proofs[name]

    def _is_declared(self, name: str) -> bool:
        return self.table.declared.get(name, False) or name in self.table.sparse_columns

    def _check_units(self, name: str, column: _Column) -> None:
        examples: dict[str, str] = {}
        for cell, amount in column.amounts.items():
            if amount["digits"].strip("0.,"):  # nothing is nothing in every unit
                examples.setdefault(_unit(amount), cell)
        if "%" not in examples:  # a bare amount is in the column's currency
            examples.pop("", None)
        if len(examples) > 1:
            first, second, *_ = examples.values()
            raise ValueError(f"{self._quote(name, second)}, but an earlier row has {first!r}; use one unit")
        if examples:
            (self.units[name],) = examples

    def _quote(self, name: str, cell: str) -> str:
        return f"{self.table.place(name, (self.table.column(name) == cell).idxmax())} has {cell!r}"


class _Column:
    """What a column's cells show. Plain numbers are never visited one at a time."""

    def __init__(self, cells: Any) -> None:
        self.cells = cells

    @cached_property
    def as_plain(self) -> Array:
        return _parse_plain(self.cells)

    @cached_property
    def unread(self) -> Any:
        unread = self.cells[np.isnan(self.as_plain)]
        return unread[~is_missing(unread)]

    @property
    def is_plain(self) -> bool:
        return not len(self.unread)

    @cached_property
    def words(self) -> Any:
        return self.unread[self.unread.isin([cell for cell in self.unread.unique() if not _amount(cell)])]

    @cached_property
    def lines(self) -> str:
        return "\n".join(self.cells.to_numpy(dtype=object))

    @cached_property
    def amounts(self) -> dict[str, re.Match[str]]:
        return {cell: amount for cell in self.cells.unique() if (amount := _amount(cell))}

    @cached_property
    def proof(self) -> str | None:
        """The decimal mark, by the first cell that can be read with only one."""
        if self.is_plain:
            return "." if _SURE_POINT.search(self.lines) else None
        for amount in self.amounts.values():
            if len(marks := [mark for mark in _DIGITS if _DIGITS[mark].fullmatch(amount["digits"])]) == 1:
                return marks[0]
        return None


def words_among(cells: Any) -> Any:
    """The cells that are neither missing nor a number in any spelling."""
    return _Column(cells).words


def not_a_number(table: Table, name: str, strays: Any) -> str:
    return (
        f"{table.place(name, strays.index[0])} has {strays.iloc[0]!r}, which is not a finite number; "
        "correct it, or leave the cell empty"
    )


def _parse_plain(cells: Any) -> Array:
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _amount(cell: str) -> re.Match[str] | None:
    amount = _AMOUNT.fullmatch(cell.translate(_VARIANTS))
    if amount and ((amount["sign"] and amount["late_sign"]) or (amount["before"] and amount["after"])):
        return None
    return amount


def _unit(amount: re.Match[str]) -> str:
    unit = amount["before"] or amount["after"] or ""
    return {"EUR": "€", "GBP": "£", "USD": "$"}.get(unit, unit)


def _respelled(amount: re.Match[str], mark: str) -> str:
    digits = re.sub(rf"[^\d{mark}]", "", amount["digits"]).replace(",", ".")
    plain = amount["sign"] + amount["late_sign"] + digits + amount["exponent"]
    return str(Decimal(plain).scaleb(-2)) if _unit(amount) == "%" else plain
