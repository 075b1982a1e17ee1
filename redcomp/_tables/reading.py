"""Tells a file's format and hands the file to that format's reader."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from .arff import read_arff
from .conll import read_conll, read_conllu
from .delimited import read_delimited
from .json_lines import read_json_lines
from .libsvm import looks_like_libsvm, read_libsvm
from .parquet import read_parquet
from .source import Source, open_source
from .style import FORMATS, Style
from .table import Request, Table
from .workbook import read_workbook

_SUFFIXES = {f".{name}": name for name in ("xlsx", "parquet", "jsonl", "arff", "libsvm", "conll", "conllu")}
_SUFFIXES |= {".svm": "libsvm", ".svmlight": "libsvm", ".ndjson": "jsonl", ".json": "jsonl"}
_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers", ".zst", ".tar", ".tgz", ".7z")
_OPTIONS_OF_FORMATS = {"sheet": ["xlsx"], "delimiter": ["CSV"], "quote": ["CSV"], "header": ["CSV", "xlsx"]}
_BEGINNING = 2**16  # characters that tell a format


def read_table(path: Path, style: Style | None = None, request: Request | None = None) -> Table:
    (table,) = read_chunks(path, style or Style(), request or Request())
    return table


def read_chunks(path: Path, style: Style, request: Request) -> Iterator[Table]:
    """CSV, JSON Lines and Parquet in tables of the size requested, and any other format as one table.

    The path `-` is standard input.
    """
    if Path(path).name.lower().removesuffix(".gz").endswith(_NOT_READ) and not style.format:
        raise ValueError(f"{path} is in a format that is not read; save it as one of {', '.join(FORMATS)}")
    with open_source(Path(path), style) as source:
        form, tables = _tables(source, request)
        for option, owners in _OPTIONS_OF_FORMATS.items():
            if getattr(style, option) and form not in owners:  # no error: it may be meant for a second file
                source.facts.append(f"--{option} does not apply")
        for count, table in enumerate(tables):
            if not count:
                size = [] if request.rows else [f"{len(table)} rows"]
                facts = ", ".join([*filter(None, [source.packing]), *source.facts, *size])
                print(f"note: read {source.name} as {form}", *[f"({facts})"][: bool(facts)], file=sys.stderr)
            table.style = style
            yield table


def _tables(source: Source, request: Request) -> tuple[str, Iterator[Table]]:
    if not source.head:
        raise ValueError(f"{source.name} is empty")
    by_magic = "xlsx" if source.is_workbook else "parquet" if source.head.startswith(b"PAR1\x15") else None
    form = source.style.format or by_magic or _SUFFIXES.get(Path(source.file_name).suffix)
    if by_magic and form != by_magic:
        raise ValueError(f"{source.name} is {by_magic}, not {form}; leave out --format")
    if form == "xlsx":
        return "xlsx", read_workbook(source, request.expected)
    if form == "parquet":
        return "Parquet", read_parquet(source, request)
    text = source.text(whole=request.rows is None)
    if not (beginning := text.put_back(text.read(_BEGINNING))).strip():
        raise ValueError(f"{source.name} is empty")
    form = form or ("csv" if source.style.delimiter else _by_look(beginning))
    if form in ("csv", "tsv"):
        return "CSV", read_delimited(
            source, text, source.style.delimiter or ("\t" if form == "tsv" else None), request
        )
    if form == "jsonl":
        return "JSON Lines", read_json_lines(source.name, text.lines(), request)
    if form == "arff":
        return "ARFF", iter([read_arff(text.read(), source, finds_labels=not request.expected)])
    title, reader = {
        "libsvm": ("libsvm", read_libsvm),
        "conll": ("CoNLL", read_conll),
        "conllu": ("CoNLL-U", read_conllu),
    }[form]
    return title, iter([reader(text.read(), source.name)])


def _by_look(text: str) -> str:
    if re.match(r"(?:\s|%.*\n)*+@relation\s", text, re.IGNORECASE):
        return "arff"
    if re.match(r'\s*\{\s*"', text):
        return "jsonl"
    return "libsvm" if looks_like_libsvm(text) else "csv"
