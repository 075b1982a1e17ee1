"""Commands and readers at a usual size and at ten times that.

Each has a process of its own, which first runs it on a few rows. So the times leave out Python's start,
which would hide how they grow.
"""

from __future__ import annotations

import importlib.util
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

from redcomp._cli import app

from . import stream_files
from .commands import megabytes, mixed_table
from .data import Source
from .footprint import STATUS
from .report import Row, Section, Unavailable, duration

_ROWS, _TRAINING_ROWS, _ROWS_IN_A_FILE = 10_000, 1000, 200
_MEASURED = """
import contextlib, io, json, sys, time
from redcomp._cli import app

for arguments in json.loads(sys.argv[1]):
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        app(arguments, standalone_mode=False)
    print(time.perf_counter() - start, open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def _csv(folder: Path, n_rows: int) -> Path:
    mixed_table(n_rows).to_csv(folder / "rows.csv", index=False)
    return folder / "rows.csv"


def _files(folder: Path, n_rows: int) -> Path:
    header, *lines = _csv(folder, n_rows).read_text().splitlines(keepends=True)
    (parts := folder / "parts").mkdir()
    for start in range(0, n_rows, _ROWS_IN_A_FILE):
        (parts / f"{start}.csv").write_text("".join([header, *lines[start : start + _ROWS_IN_A_FILE]]))
    return parts


def _words(form: str, folder: Path, n_rows: int) -> Path:
    blocks = stream_files.blocks(n_rows, is_dense=False, has_costs=False, seed=0)
    lines = [line for block in blocks for line in block.lines.to_pylist()]
    if form == "fasttext":
        lines = [f"__label__{line.replace(' | ', ' ')}" for line in lines]
    (path := folder / f"rows.{form}").write_text("\n".join([*lines, ""]))
    return path


class Case(NamedTuple):
    command: str
    """MODEL was fitted on fewer rows like DATA's, and OUT is a new file."""
    write: Callable[[Path, int], Path] = _csv


_VW, _FASTTEXT = partial(_words, "vw"), partial(_words, "fasttext")
_CASES = {
    "`learn`, CSV": Case("learn ovr->online DATA --target label -o OUT.redcomp"),
    "`learn`, Vowpal Wabbit": Case("learn ovr->online DATA -o OUT.redcomp", _VW),
    "`learn`, fastText": Case("learn ovr->online DATA -o OUT.redcomp", _FASTTEXT),
    "`predict --scores` to Parquet": Case("predict MODEL DATA --scores -o OUT.parquet"),
    "`predict` to .csv.gz, from a folder of 200-row files": Case("predict MODEL DATA -o OUT.csv.gz", _files),
    "`predict` to .xlsx": Case("predict MODEL DATA -o OUT.xlsx"),
    "`evaluate MODEL`": Case("evaluate MODEL DATA"),
    "`why`": Case("why MODEL DATA"),
    "`drift`": Case("drift MODEL DATA"),
    "`export --check`": Case("export MODEL -o OUT.onnx --check DATA"),
}


def section(name: str, source: Source) -> Section:
    jobs: Any = {label: partial(_measure, label, source.scale) for label in _CASES}
    header = ["Work", "Rows", "Time", "With ten times the rows", "Peak memory", "With ten times the rows"]
    return Section(name, header, jobs)


def _measure(label: str, scale: float) -> list[Row]:
    case = _CASES[label]
    if ".onnx" in case.command and not importlib.util.find_spec("onnxruntime"):
        raise Unavailable("onnxruntime cannot be imported")
    if not STATUS.exists():
        raise Unavailable("peak memory is read from Linux's /proc")
    n_rows = max(_ROWS_IN_A_FILE, int(_ROWS * scale))
    with tempfile.TemporaryDirectory() as name:
        model = str(Path(name, "model.redcomp"))
        if "MODEL" in case.command:
            fit = ["fit", "multiclass(logistic)", str(_csv(Path(name), _TRAINING_ROWS)), "--target", "label"]
            with redirect_stdout(StringIO()):
                app([*fit, "-o", model], standalone_mode=False)
        runs = [_arguments(case, model, Path(name), n) for n in (_ROWS_IN_A_FILE, n_rows, 10 * n_rows)]
        command = [sys.executable, "-c", _MEASURED, json.dumps(runs)]
        lines = subprocess.check_output(command, cwd=Path(__file__).parents[1]).splitlines()
    seconds, peaks = zip(*(line.split() for line in lines[1:]), strict=True)
    times, sizes = (duration(float(s)) for s in seconds), (megabytes(1024 * int(peak)) for peak in peaks)
    return [[label, f"{n_rows:,}", *times, *sizes]]


def _arguments(case: Case, model: str, parent: Path, n_rows: int) -> list[str]:
    folder = Path(tempfile.mkdtemp(dir=parent))
    paths = {"MODEL": model, "DATA": str(case.write(folder, n_rows))}
    return [paths.get(word, word.replace("OUT", str(folder / "out"))) for word in case.command.split()]
