"""How a failed check is told."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from ..plugin import Array, Problem

_MOST_LINES = 16


class StageCheckError(AssertionError):
    """A stage failed a check. The message holds the counter-example."""

    __module__ = "redcomp.testing"


def require(condition: Any, message: str) -> None:
    if not condition:
        raise StageCheckError(message)


def dense(values: Any) -> Array:
    return np.asarray(values.toarray() if sparse.issparse(values) else values)


def show(values: Any) -> str:
    return np.array2string(
        dense(values).squeeze(), precision=3, separator=", ", threshold=40, max_line_width=10_000
    ).replace("\n", "")


def section(title: str, lines: Iterable[str]) -> str:
    listed = list(lines)
    rest = [f"and {len(listed) - _MOST_LINES} more"] if listed[_MOST_LINES:] else []
    return f"\n  {title}:" + "".join(f"\n    {line}" for line in [*listed[:_MOST_LINES], *rest])


def show_target(problem: Problem, row: int) -> str:
    return "no target" if problem.y is None else f"target {show(problem.y[[row]])}"
