"""Measures redcomp beside other libraries and prints Markdown tables."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from . import (
    commands,
    compiling,
    conformal,
    exploring,
    export_winners,
    exported,
    fairness,
    libraries,
    limits,
    machine,
    many_labels,
    partitions,
    scale,
    search,
    speed,
    streams,
    survival,
    tenfold,
)
from .data import Source
from .report import Row, Section, Unavailable, replace_section, table
from .search_tables import TASKS, listed_tasks

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "performance.md"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if not 0 < options.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    if options.write and options.scale != 1:
        parser.error("--write records full-size runs only; leave out --scale")
    if options.peers and options.scale != 1:
        parser.error("--peers holds full-size results only; leave out --scale")
    if options.write and options.tables:
        parser.error("--write records the usual tables only; leave out --tables")
    try:
        tasks = listed_tasks(options.tables) if options.tables else TASKS
    except (OSError, ValueError) as error:
        parser.error(f"--tables: {error}")
    source = Source(options.data, options.scale)
    sections = [
        *speed.sections("one-thread", "two-cores", source),
        compiling.section("compiling", source),
        libraries.multilabel_section("multilabel", source),
        many_labels.section("many-labels", source),
        libraries.accuracy_section("accuracy", source),
        scale.section("scale", source),
        commands.tables_section("tables", source),
        commands.section("predict", source),
        partitions.section("cluster", source),
        partitions.fitting_section("in-partitions", source),
        streams.commands_section("learn-command", source),
        streams.memory_section("learn-memory", source),
        streams.calls_section("partial-fit", source),
        exploring.section("exploring", source),
        fairness.section("fair", source),
        conformal.section("conformal", source),
        exported.section("export", source),
        export_winners.section("export-winners", source),
        survival.section("survival", source),
        tenfold.section("tenfold", source),
        limits.section("limits"),
        search.section("search", source, tasks, options.peers),
        search.kinds_section("search-kinds", source),
        search.budget_section("search-budget", source),
    ]
    names = {section.name for section in sections}
    chosen = [(section, labels) for section in sections if (labels := _choose(section, options.only, names))]
    if not chosen:
        parser.error(f"--only matches no row and none of {', '.join(section.name for section in sections)}")
    if options.scale != 1:
        print(f"Data is cut to {options.scale:g} of the sizes named below.\n")
    has_written = False
    for section, labels in chosen:
        text, is_whole = _run(section, labels)
        print(f"## {section.name}\n\n{text}\n", flush=True)
        if options.write and is_whole:
            _write(section.name, text)
            has_written = True
        elif options.write:
            print(f"Not written, since some of its rows were not measured: {section.name}", file=sys.stderr)
    print(f"## machine\n\n{machine.describe()}")
    if has_written:
        _write("machine", machine.describe())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    data = ROOT.parent / "shared" / "data"
    parser.add_argument("--data", type=Path, default=data, metavar="DIR", help="where the data sets are")
    parser.add_argument(
        "--only",
        action="append",
        metavar="PATTERN",
        help="run the rows whose section and label hold all of these words; may be repeated",
    )
    parser.add_argument("--scale", type=float, default=1, help="the share of the data to use, such as 0.05")
    parser.add_argument(
        "--write", action="store_true", help="put each table that ran whole in docs/performance.md"
    )
    parser.add_argument(
        "--peers",
        type=Path,
        metavar="FILE",
        help="keep the results of the peers of `search` in this JSON file",
    )
    parser.add_argument(
        "--tables", type=Path, metavar="FILE", help="run `search` on the tables that this JSON file lists"
    )
    return parser


def _choose(section: Section, patterns: list[str] | None, names: set[str]) -> list[str]:
    """A word that is a section's name means that section alone."""

    def matches(label: str, pattern: str) -> bool:
        words = set(pattern.lower().split())
        return words & names <= {section.name} and all(w in f"{section.name} {label}".lower() for w in words)

    return [label for label in section.jobs if any(matches(label, pattern) for pattern in patterns or [""])]


def _run(section: Section, labels: list[str]) -> tuple[str, bool]:
    """The table with a note for each skipped row, and whether it has all the section's rows."""
    rows: list[Row] = []
    notes = []
    for label in labels:
        print(f"{section.name}: {label}", file=sys.stderr, flush=True)
        try:
            rows += section.jobs[label]()
        except Unavailable as reason:
            notes.append(f"Skipped {label}: {reason}.")
    paragraphs = [table(section.header, [*rows, *section.summary()]), *notes] if rows else notes
    return "\n\n".join(paragraphs), len(labels) - len(notes) == len(section.jobs)


def _write(name: str, text: str) -> None:
    PAGE.write_text(replace_section(PAGE.read_text(encoding="utf-8"), name, text), encoding="utf-8")


if __name__ == "__main__":
    main()
