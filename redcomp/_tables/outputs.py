"""Writes a table in parts, in the format that its file's name asks for."""

import bz2
import datetime
import gzip
import io
import lzma
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute

from .cells import as_text
from .replacing import replacing
from .writing import to_csv

_PACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": lambda file: bz2.open(file, "wb"),  # noqa: SIM115
    ".xz": lambda file: lzma.open(file, "wb", preset=1),  # noqa: SIM115
}
_PARQUET, _WORKBOOK = (".parquet", ".pq", ".parq"), ".xlsx"
_NOT_WRITTEN = {".xls", ".ods", ".json", ".jsonl", ".tsv", ".zip", ".zst", ".redcomp"}
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS, _EXACT_INTEGERS = 2**20 - 1, 2**14, 2**15 - 1, 10**15


class Part(NamedTuple):
    """Some rows, ready to be written."""

    names: list[str]
    body: Any
    """The header and the rows as CSV, or else an Arrow table."""


Write = Callable[[Part], object]


@dataclass(frozen=True)
class Output:
    """A file, or standard output for None. `verbatim` is as for `to_csv`."""

    path: Path | None = None
    verbatim: bool = False

    def __post_init__(self) -> None:
        inside = Path(self.path.stem).suffix.lower() if self.path and self._suffix in _PACKERS else ""
        if self._suffix in _NOT_WRITTEN or inside in {*_NOT_WRITTEN, *_PARQUET, _WORKBOOK}:
            raise ValueError(
                f"{self.path} is named as a format that redcomp does not write; "
                "end it in .csv, .csv.gz, .csv.bz2, .csv.xz, .parquet or .xlsx"
            )

    @property
    def _suffix(self) -> str:
        return self.path.suffix.lower() if self.path else ""

    @property
    def _is_typed(self) -> bool:
        return self._suffix in (*_PARQUET, _WORKBOOK)

    def part(self, columns: Sequence[tuple[Any, Any]]) -> Part:
        """From names with NumPy's or Arrow's arrays. Workers may do this."""
        names = [str(name) for name, _ in columns]
        if not self._is_typed:
            return Part(names, to_csv(columns, self.verbatim))
        return Part(names, pa.table([_typed(values) for _, values in columns], names))

    @contextmanager
    def writing(self) -> Iterator[Write]:
        with _opened(self.path) as file:
            if self._is_typed:
                writer = _workbook if self._suffix == _WORKBOOK else _parquet
                with writer(file, str(self.path)) as write:
                    yield write
                return
            with ExitStack() as stack:
                if self._suffix in _PACKERS:
                    file = stack.enter_context(_PACKERS[self._suffix](file))
                is_first = iter([True])

                def write_text(part: Part) -> None:
                    heading, text = part.body
                    text = heading + text if next(is_first, False) else text
                    file.write(text.encode() if self.path else text)

                yield write_text


def _opened(path: Path | None) -> AbstractContextManager[Any]:
    if path is None:
        return _standard_output()
    # A device or a named pipe must be written to, not replaced.
    return path.open("wb") if path.exists() and not path.is_file() else replacing(path)


@contextmanager
def _standard_output() -> Iterator[Any]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        yield sys.stdout
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has all it wants; Python's last flush must not complain either
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _typed(values: Any) -> Any:
    """Objects become text whatever they are, so that every part has the same types."""
    if not isinstance(values, pa.Array):
        values = np.asarray(values)
        if values.dtype != object:
            return pa.array(values, from_pandas=True)
        values = pa.array([None if v is None or v != v else str(v) for v in values], pa.large_string())
    if not pa.types.is_large_string(values.type):
        return values
    return compute.if_else(compute.equal(values, ""), None, values)


@contextmanager
def _parquet(file: IO[bytes], name: str) -> Iterator[Write]:
    from pyarrow import parquet

    writer = None

    def write(part: Part) -> None:
        nonlocal writer
        writer = writer or stack.enter_context(parquet.ParquetWriter(file, part.body.schema))
        try:
            writer.write_table(part.body.cast(writer.schema))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise ValueError(f"a column of {name} would change its type ({error}); write CSV") from None

    with ExitStack() as stack:
        yield write


@contextmanager
def _workbook(file: IO[bytes], name: str) -> Iterator[Write]:
    """The parts wait until the last has come, so that too many rows are refused before the slow work."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    parts: list[Part] = []

    def refuse(fact: str) -> None:
        raise ValueError(f"{name} cannot hold {fact}; write CSV or Parquet")

    def write(part: Part) -> None:
        parts.append(part)
        if sum(len(each.body) for each in parts) > _SHEET_ROWS or len(part.names) > _SHEET_COLUMNS:
            refuse(f"more than {_SHEET_ROWS:,} rows or {_SHEET_COLUMNS:,} columns")

    def cell(value: Any) -> Any:
        if _fits_a_cell(value):
            return value
        text = value if isinstance(value, str) else as_text(value)
        if len(text) > _CELL_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(text):
            refuse(f"{text[:40]!r}, which has a control character or is over {_CELL_CHARACTERS:,} long")
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"  # openpyxl would take =1+1 for a formula, and #N/A for an error
        return made

    yield write
    book = Workbook(write_only=True)
    sheet = book.create_sheet("answers")
    try:
        sheet.append(list(map(cell, parts[0].names)))
        for part in parts:
            for row in zip(*(column.to_pylist() for column in part.body.columns), strict=True):
                sheet.append(list(map(cell, row)))
    except BaseException:
        sheet.close()
        raise
    book.save(file)


def _fits_a_cell(value: Any) -> bool:
    """Whether a spreadsheet keeps it whole, other than as text."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return abs(value) < _EXACT_INTEGERS
    return value is None or (isinstance(value, datetime.date) and not getattr(value, "tzinfo", None))
