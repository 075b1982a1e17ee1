"""Errors that point into the user's own text."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple

from rich.cells import cell_len

_CONTEXT = 100  # characters of a long line shown on each side of the caret


class Span(NamedTuple):
    """A stretch of the text."""

    start: int
    end: int


class PipelineError(ValueError):
    """A pipeline that cannot run. The message marks the place and says how to mend it."""

    __module__ = "redcomp"


class Fault(Exception):
    """A mistake at a span, raised where the text is not at hand. `None` is a place outside the text."""

    def __init__(self, message: str, span: Span | None) -> None:
        super().__init__(message)
        self.span = span

    def in_text(self, text: str) -> PipelineError:
        if self.span is None:
            return PipelineError(str(self))
        start, end = self.span
        before = text[:start].rpartition("\n")[2].expandtabs(1)
        after = text[start:].partition("\n")[0].expandtabs(1).rstrip()[:_CONTEXT]
        if len(before) > _CONTEXT:
            before = "…" + before[-_CONTEXT:]
        line = text.count("\n", 0, start) + 1
        where = f" (line {line})" if "\n" in text.strip() else ""
        carets = " " * cell_len(before) + "^" * max(1, cell_len(after[: end - start]))
        return PipelineError(f"{self}{where}\n    {before}{after}\n    {carets}")


def did_you_mean(word: str, known: Iterable[str], otherwise: str) -> str:
    """A mend that names the closest of the known words."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.66)
    return f"did you mean {by_lower[close[0]]!r}?" if close else otherwise


def either(words: Iterable[str]) -> str:
    """`a`, `a or b`, `a, b or c`."""
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last
