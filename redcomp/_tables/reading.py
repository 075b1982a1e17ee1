"""Tells a file's format and hands the file to that format's reader."""

import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from .arff import read_arff
from .conll import looks_like_conll, looks_like_conllu, read_conll, read_conllu
from .delimited import read_delimited
from .fasttext import looks_like_fasttext, read_fasttext
from .json_lines import read_json_lines
from .libsvm import looks_like_libsvm, read_libsvm
from .parquet import read_parquet
from .source import Source, open_source
from .style import FORMATS, Style
from .table import Request, Table
from .workbook import read_workbook

_SUFFIXES = {f".{name}": name for name in (*FORMATS, "vw") if name not in ("csv", "tsv")}
_SUFFIXES |= {".svm": "libsvm", ".svmlight": "libsvm", ".ndjson": "jsonl", ".json": "jsonl"}
_LOOKS: dict[str, Callable[[str], object]] = {
    "arff": re.compile(r"(?:\s|%.*\n)*+@relation\s", re.IGNORECASE).match,
    "jsonl": re.compile(r'\s*\{\s*"').match,
    "libsvm": looks_like_libsvm,
    "fasttext": looks_like_fasttext,
    "vw": re.compile(r"\s*[-+]?\d[^|\n]*\|\w* [^|\n]*\b[A-Za-z]\w*:[-\d.]+\s").match,
    "conllu": looks_like_conllu,
    "conll": looks_like_conll,
}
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
        return "xlsx", read_workbook(source, request)
    if form == "parquet":
        return "Parquet", read_parquet(source, request)
    text = source.text(whole=request.rows is None)
    if not (beginning := text.put_back(text.read(_BEGINNING))).strip():
        raise ValueError(f"{source.name} is empty")
    form = form or ("csv" if source.style.delimiter else _by_look(beginning, source.file_name, request))
    if form == "vw":
        raise ValueError(f"{source.name} is in Vowpal Wabbit's format, which is not read; save it as libsvm")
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
        "fasttext": ("fastText", read_fasttext),
    }[form]
    return title, iter([reader(text.read(), source)])


def _by_look(text: str, name: str, request: Request) -> str:
    if form := next((form for form, looks in _LOOKS.items() if looks(text)), None):
        return form
    # Words with no tags and texts with no labels have no look of their own, but the model's columns tell.
    if request.rows and not name.endswith((".csv", ".tsv")):
        if "word.shape" in request.expected and "word.shape" not in text:
            return "conll"
        if list(request.expected) == ["text"] and not re.search(
            r"(?im)(^|[\t,;|])\W*text\W*?($|[\t,;|])", text
        ):
            return "fasttext"
    return "csv"
