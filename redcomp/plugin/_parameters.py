"""Ways to declare a stage's or kind's parameters, beyond their type."""

import math
from dataclasses import dataclass, field
from typing import Any

BRANCH = "redcomp.branch"


@dataclass(frozen=True)
class Range:
    """Bounds on a number, as in `draws: Annotated[int, Range(1)]`. `strict` excludes the ends."""

    low: float
    high: float = math.inf
    strict: bool = False

    def __contains__(self, value: float) -> bool:
        inside = self.low < value < self.high if self.strict else self.low <= value <= self.high
        return inside and abs(value) != math.inf

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"above {self.low:g}" if self.strict else f"at least {self.low:g}"
        return f"{'strictly ' if self.strict else ''}between {self.low:g} and {self.high:g}"


@dataclass(frozen=True)
class Branch:
    """A pipeline that was given to a stage as an argument. Pass it to `Problem.derive(branch=...)`."""

    index: int


@dataclass(frozen=True)
class BranchSpec:
    kind: str | None
    default: str | None
    many: bool


def branch(kind: str | None = None, *, default: str) -> Any:
    """Declare a parameter that takes a pipeline for `kind`, by default the stage's source."""
    return field(default=None, metadata={BRANCH: BranchSpec(kind, default, many=False)})


def branches(kind: str | None = None) -> Any:
    """Declare a parameter that takes all of the unnamed arguments, each a pipeline for `kind`."""
    return field(default=(), metadata={BRANCH: BranchSpec(kind, None, many=True)})
