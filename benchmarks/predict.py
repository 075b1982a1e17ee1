"""Peak memory of `redcomp predict` on a long CSV file, in a process of its own."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd

from .data import Generated, Source
from .footprint import STATUS
from .report import Row, Section, Unavailable, duration, figure

_ROWS, _BLOCK_ROWS, _PIPELINE = 5_000_000, 10_000, "ovr -> logistic"
_COMMAND = """
from benchmarks.footprint import _memory
from redcomp._cli import main
try:
    main()
finally:
    print(_memory("VmHWM"))
"""


def section(name: str, source: Source) -> Section:
    label = f"{_ROWS:,} rows, `{_PIPELINE}`"
    header = ["Work", "File", "Time", "Peak memory"]
    return Section(name, header, {label: partial(_measure, label, source)})


def _measure(label: str, source: Source) -> list[Row]:
    if not STATUS.exists():
        raise Unavailable("peak memory is read from Linux's /proc")
    X, y, _, _ = source.load(Generated(_BLOCK_ROWS, 10, 5))
    block = pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(index=False, float_format="%.4f")
    header, body = block.split("\n", 1)
    copies = _ROWS // _BLOCK_ROWS
    with tempfile.TemporaryDirectory() as folder:
        train, data, model, answers = (
            Path(folder, name) for name in ("a.csv", "b.csv", "m.redcomp", "c.csv")
        )
        train.write_text(block)
        with data.open("w") as file:
            file.writelines([f"{header}\n", *[body] * copies])
        _peak_of("fit", _PIPELINE, train, "--target", "label", "-o", model)
        start = time.perf_counter()
        peak = _peak_of("predict", model, data, "-o", answers)
        seconds, size = time.perf_counter() - start, data.stat().st_size
        if answers.read_bytes().count(b"\n") != 1 + copies * len(y):
            raise RuntimeError("predict did not answer every row")
    megabytes = [f"{figure(count / 1e6)} MB" for count in (size, peak)]
    return [[label, megabytes[0], duration(seconds), megabytes[1]]]


def _peak_of(*arguments: str | Path) -> int:
    command = [sys.executable, "-c", _COMMAND, *map(str, arguments)]
    return int(subprocess.check_output(command, cwd=Path(__file__).parents[1]).split()[-1])
