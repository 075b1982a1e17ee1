"""Results, on standard output or in a file."""

import json
import math
import os
import re
import sys
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any

from .._tables.files import is_many, takes_in


def print_json(report: Mapping[str, Any]) -> None:
    print(json.dumps(_plain(report), indent=2, allow_nan=False, default=str))


def note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))  # as Text, brackets in a name are not markup
    # A pipe or file has no width to keep to.
    Console(width=None if sys.stdout.isatty() else 160).print(table)


def printable(text: str) -> str:
    """A control character in a user's text would otherwise command the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """`printable`, where a line break would pass for a line of the output."""
    return printable(text).replace("\n", "\\n")


def check_destination(option: str, path: Path, *inputs: Path) -> None:
    """Refuse, before any long work, a file that cannot be written or that the command reads."""
    folder = path.resolve().parent
    if path.is_dir() or not folder.is_dir():
        raise ValueError(f"cannot write {path}: {'it is a folder' if path.is_dir() else 'no such folder'}")
    if not os.access(path if path.exists() and not path.is_file() else folder, os.W_OK):
        raise ValueError(f"cannot write {path}: its folder is read-only")
    if path.is_file() and any(_is_read_from(path, each) for each in inputs):
        raise ValueError(f"{option} would overwrite {path}, which this command reads; choose another name")
    for each in inputs:
        if is_many(each) and takes_in(each, path):
            harm = "overwrite a file of" if path.exists() else "add a file to"
            raise ValueError(
                f"{option} {path} would {harm} {each}, which this command reads; write it elsewhere"
            )


def check_model_destination(path: Path, *inputs: Path) -> None:
    """A model may replace only a model: -o after a data file's name is a slip."""
    check_destination("-o", path, *inputs)
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write a model to {path}: it is not a regular file")
    is_model = path.suffix.lower() == ".redcomp" or (
        zipfile.is_zipfile(path) and any(zipfile.Path(path, n).exists() for n in ("state.skops", "state.npz"))
    )
    if path.exists() and path.stat().st_size and not is_model:
        raise ValueError(f"-o would overwrite {path}, which is no model file; choose another name")


def check_page_destination(path: Path | None, *inputs: Path) -> None:
    if path is not None:
        check_destination("--report", path, *inputs)
        if path.exists() and path.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"--report would overwrite {path}, which is no web page; end the name in .html")


def check_distinct(outputs: Mapping[str, Path | None]) -> None:
    for (option, path), (other, second) in combinations(outputs.items(), 2):
        if path is not None and second is not None and path.resolve() == second.resolve():
            raise ValueError(f"{option} and {other} are both {path}; give each a file of its own")


def is_model_file(argument: str) -> bool:
    """An unquoted -> leaves stray files named after steps, so that a file exists is not enough."""
    return argument.lower().endswith(".redcomp") or zipfile.is_zipfile(argument)


def _is_read_from(path: Path, source: Path) -> bool:
    with suppress(OSError, ValueError):  # there is no such file, or no standard input
        return os.path.samestat(
            path.stat(), os.fstat(sys.stdin.fileno()) if str(source) == "-" else source.stat()
        )
    return False


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def stated(conventions: dict[str, Any]) -> list[str]:
    """A line for each of a kind's conventions, as in `positive class: bad`."""
    return [printable(f"{name.replace('_', ' ')}: {value}") for name, value in conventions.items()]
