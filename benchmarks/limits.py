"""How soon each limit refuses, in a new process whose memory is capped."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import redcomp

from .report import Row, Section, Unavailable, duration

_CAP = 4 * 10**9
_MODEL_FILE = "a model file that unpacks to 9 GB"


def _fit(pipeline: str, n_classes: int) -> None:
    redcomp.Reduction(pipeline).fit(np.zeros((n_classes, 10)), np.arange(n_classes))


_CASES: dict[str, Callable[[], object]] = {
    "`ovo` on 50,000 ids": lambda: _fit("ovo", 50_000),
    "`ecoc` on 50,000 ids": lambda: _fit("ecoc", 50_000),
    "`filter_tree` on 50,000 ids": lambda: _fit("multiclass -> filter_tree", 50_000),
    "an exhaustive code for 40 classes": lambda: _fit("ecoc(code=exhaustive)", 40),
    "five `bagging(members=100)` in a row": lambda: _fit("multiclass" + " -> bagging(members=100)" * 5, 3),
    "brackets 10,000 deep": lambda: redcomp.parse("(" * 10_000 + "ovo" + ")" * 10_000),
    "10,000 stages": lambda: redcomp.parse("multiclass" + " -> bagging" * 10_000),
    "learners 30 deep": lambda: redcomp.parse(
        "ovo -> " + "BaggingClassifier(estimator=" * 30 + "tree" + ")" * 30
    ),
    "100 million characters": lambda: redcomp.parse("ovo -> " * 14_285_715),
    "a pattern of 2^30 pipelines": lambda: redcomp.compare("binary" + " -> {bagging, costing}" * 30, [[0]]),
    _MODEL_FILE: lambda: redcomp.load(sys.argv[2]),
}


def section(name: str) -> Section:
    jobs = {label: partial(_measure, label) for label in _CASES}
    return Section(name, ["Input", "Refused after"], {**jobs})


def _measure(label: str) -> list[Row]:
    if sys.platform != "linux":
        raise Unavailable("the cap on memory needs Linux")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        if label == _MODEL_FILE:
            _write_zeros(path, gigabytes=9)
        start = time.perf_counter()
        command = [sys.executable, "-m", "benchmarks.limits", label, str(path)]
        done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if "REDCOMP_MAX_" not in done.stdout:
        raise RuntimeError(f"no limit refused {label}: {done.stdout}{done.stderr}")
    return [[label, duration(seconds)]]


def _write_zeros(path: Path, gigabytes: int) -> None:
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("manifest.json", "w", force_zip64=True) as member,
    ):
        for _ in range(100 * gigabytes):
            member.write(bytes(10**7))


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (_CAP, _CAP))
    try:
        _CASES[sys.argv[1]]()
    except ValueError as refusal:
        print(refusal)
