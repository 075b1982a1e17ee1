"""What the user may say about how a file is written. None leaves it to be detected."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    """The decimal mark: "." or ","."""
    dates: str | None = None
    """The order of an ambiguous date: "day-first" or "month-first"."""
