"""What the native quantile learners share."""

from typing import Any


def single_quantile(kind: Any, learner: str) -> float:
    if isinstance(kind.q, tuple):
        raise ValueError(
            f"{learner} learns just one quantile; for several, write quantile(q={list(kind.q)}) -> binary"
        )
    return float(kind.q)
