"""Opens a file and hands its text to the reader of its format."""

from __future__ import annotations

import gzip
import re
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import charset_normalizer

from .arff import read_arff
from .conll import read_conll, read_conllu
from .delimited import read_delimited
from .libsvm import looks_like_libsvm, read_libsvm
from .style import Style
from .table import Table

# Among all code pages, a few accents are too little to go by: two parts of one data set would differ.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_READERS = {".conll": read_conll, ".conllu": read_conllu} | dict.fromkeys(
    [".libsvm", ".svm", ".svmlight"], read_libsvm
)
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl"}
_OTHER_COMPRESSION = {".zip", ".bz2", ".xz", ".zst", ".tar"}
_WHAT_IS_READ = "redcomp reads CSV, ARFF, libsvm and CoNLL files, plain or gzipped"


def read_table(path: Path, style: Style | None = None, expected: Sequence[str] = ()) -> Table:
    """`expected` holds names or globs of columns that the header has, which tells it from a title."""
    return replace(_read(path), style=style or Style())


def _read(path: Path) -> Table:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _OTHER_FORMATS | _OTHER_COMPRESSION:
        raise ValueError(f"{path} is a {suffix} file; {_WHAT_IS_READ}")
    text = _read_text(path)
    if not text.strip():
        raise ValueError(f"{path} is empty")
    is_arff = suffix == ".arff" or re.match(r"(?:\s|%.*\n)*+@relation\s", text, re.IGNORECASE)
    by_content = read_arff if is_arff else read_libsvm if looks_like_libsvm(text) else read_delimited
    return _READERS.get(suffix, by_content)(text, str(path))


def _read_text(path: Path) -> str:
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file: {error}") from None
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS).best()
    if decoded is None or "\0" in str(decoded):
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; {_WHAT_IS_READ}")
    return unicodedata.normalize("NFC", str(decoded))  # an é is one class, however it was composed
