"""Errors, notes and hints, on standard error."""

import os
import re
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from typing import Any

MISTAKE = 2
_CLOSED_PIPE = 141  # what a shell reports for SIGPIPE
_UNQUOTED = (
    "hint: the pipeline ends in '-'. Unquoted, the shell reads '->' as a redirection and writes a file "
    "named after the next step. Quote the pipeline: 'multiclass -> binary(svm)'"
)
_notes: dict[str, str] = {}


def notes_so_far() -> list[str]:
    return list(_notes.values())


@contextmanager
def reporting(arguments: Sequence[str]) -> Iterator[None]:
    """Show warnings as notes, and a user's mistake as one message with exit status 2."""
    try:
        with _warnings_as_notes(), _stopping_quietly():
            yield
    except SystemExit as stop:
        if stop.code == MISTAKE:
            _hint(arguments, innocent=("--",))
            _hint_at_glob(arguments)
        raise
    except MemoryError:
        mend = "give --memory SIZE, below what the machine has free, to work on DATA in partitions"
        print(f"error: out of memory; {mend}", file=sys.stderr)
        raise SystemExit(MISTAKE) from None
    except Exception as error:
        if not isinstance(error, ValueError | OSError) and not hasattr(error, "redcomp_place"):
            raise
        print(f"error: {_describe(error)}", file=sys.stderr)
        _hint(arguments, innocent=("-", "--"))  # the arguments fitted, so a lone - was standard input
        raise SystemExit(MISTAKE) from None


@contextmanager
def _stopping_quietly() -> Iterator[None]:
    """SIGTERM unwinds as Ctrl-C does, and a closed standard output does not look like a failed audit."""
    if sys.stdout is None:  # closed from the start
        sys.stdout = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    try:
        with ExitStack() as stack:
            stack.callback(sys.stdout.flush)
            with suppress(ValueError):  # only the main thread may handle signals
                before = signal.signal(signal.SIGTERM, signal.default_int_handler)
                stack.callback(signal.signal, signal.SIGTERM, before)
            yield
    except (BrokenPipeError, SystemExit) as stop:
        # Typer and Rich answer a broken pipe with status 1.
        if not isinstance(stop, BrokenPipeError) and not isinstance(stop.__context__, BrokenPipeError):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes once more as it ends
        raise SystemExit(_CLOSED_PIPE) from None


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return "\n".join([str(error) or type(error).__name__, *getattr(error, "__notes__", ())])


def _hint(arguments: Sequence[str], innocent: Sequence[str]) -> None:
    for before, argument in pairwise(arguments):
        is_option_value = before.startswith("--") and before != "--json"
        if argument.endswith("-") and argument not in innocent and not is_option_value:
            print(_UNQUOTED, file=sys.stderr)
            return


def _hint_at_glob(arguments: Sequence[str]) -> None:
    endings = [os.path.splitext(each)[1] if os.path.isfile(each) else None for each in arguments]
    if any(first and first == second for first, second in pairwise(endings)):
        print("hint: for several files, name their folder, or quote the glob: 'parts/*.csv'", file=sys.stderr)


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    _notes.clear()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        first, *rest = str(message).strip().splitlines() or [""]
        shape = re.sub(r"(?<!\S)\d+\b", "", first)  # each fold repeats it, with other counts
        if shape not in _notes:
            place = [line for line in rest[-1:] if line.startswith("(in ")]
            _notes[shape] = " ".join([first.rstrip(":"), *place])
            print("note:", _notes[shape], file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
