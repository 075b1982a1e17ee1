"""What a stage promises: if its sub-problems are solved well, so is its own."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from ._formula import Number, Symbolic, show
from ._prediction import Predictions
from ._problem import Problem
from ._types import Array, State


@dataclass(frozen=True)
class Bound:
    """The loss rate above is at most `linear·e + √(root·e + under_root) + remainder`. Call it with e.

    e is the pooled rate below: the sub-problems' summed loss over their summed mass, where a row's mass is
    its weight times its cost. `of` says which loss: their kind's own, or the Brier loss of their
    probabilities. In a stack's bound e belongs to the leaves, and may first pass through the mean of `inner`.
    """

    linear: Number = 0
    _: KW_ONLY
    root: Number = 0
    under_root: Number = 0
    remainder: Number = 0
    of: Literal["labels", "probabilities"] = "labels"
    inner: tuple[Bound, ...] = ()

    @property
    def factor(self) -> float | None:
        """The constant F, if the bound is just F·e and F is known."""
        return float(self.linear) if self.is_linear and not isinstance(self.linear, Symbolic) else None

    @property
    def is_linear(self) -> bool:
        return self._is_affine and self.remainder == 0

    @property
    def _is_affine(self) -> bool:
        return self.root == 0 and self.under_root == 0 and not self.inner

    def __call__(self, e: float) -> float:
        if any(isinstance(n, Symbolic) for n in (self.linear, self.root, self.under_root, self.remainder)):
            raise ValueError(f"the bound {self} has no value until its sizes are known; give n_classes")
        e = sum(bound(e) for bound in self.inner) / len(self.inner) if self.inner else e
        return float(self.linear * e + math.sqrt(self.root * e + self.under_root) + self.remainder)

    def after(self, below: Bound) -> Bound:
        """The bound that results when e is itself bounded by `below`."""
        if self.inner:
            return replace(self, inner=tuple(bound.after(below) for bound in self.inner), of=below.of)
        remainder = self.remainder + self.linear * below.remainder
        if below._is_affine:
            linear, root = self.linear * below.linear, self.root * below.linear
            under_root = self.under_root + self.root * below.remainder
            return Bound(linear, root=root, under_root=under_root, remainder=remainder, of=below.of)
        if self._is_affine:
            linear, square = self.linear * below.linear, self.linear**2
            root, under_root = square * below.root, square * below.under_root
            return replace(below, linear=linear, root=root, under_root=under_root, remainder=remainder)
        return replace(self, inner=(below,), of=below.of)

    def written_in(self, e: str) -> str:
        """The formula, with this name for the rate below."""
        if self.inner:
            total = f"({' + '.join(bound.written_in(e) for bound in self.inner)})"
            e = total if len(self.inner) == 1 else f"{total}/{len(self.inner)}"

        def terms(coefficient: Number, *others: str, constant: Number) -> str:
            scaled = [] if coefficient == 0 else [e if coefficient == 1 else f"{show(coefficient)}·{e}"]
            return " + ".join([*scaled, *others, *([] if constant == 0 else [show(constant)])])

        radicand = terms(self.root, constant=self.under_root)
        return terms(self.linear, *([f"√({radicand})"] if radicand else []), constant=self.remainder) or "0"

    def __str__(self) -> str:
        return self.written_in("e" if self.of == "labels" else "brier")


@dataclass(frozen=True)
class Guarantee:
    """A stage's claims for one problem. Whatever it leaves as None is unknown, and is never assumed.

    error: holds for any answers from below, on any rows.
    regret: the same for loss in excess of the best possible, under the true distribution.
    consistent: whether optimal answers below give an optimal answer above.
    mass: the most that the sub-problems' masses add up to, per unit of its own. With it an audit can hold
        the stage to the tighter bound that applies when they add up to less.
    models, asked: the sub-problems that go to the next step, or to each branch of a terminal stage, and
        how many answers from them one row needs. `side_models` counts those for each other branch.
    classes, facts: the sub-problems' `k`, if it changes, and what else stages below may rely on.
    brier: its claims for the Brier loss of its own probabilities.
    relays: whether it hands up labels for labels and scores for scores, whatever it `needs`, so that an
        audit must judge the sub-problems by the same answer as the stage itself.
    expected_loss: in an audit of a decoder that tosses coins, the loss rate to hold to the bound.
    note: a condition or caveat, in a phrase.
    promise: what it promises about new rows whatever the leaves' error, with its assumption, in a phrase.
        It holds for the stack if the stage is the first, and the hook `test_promise` tests it.
    """

    error: Bound | None = None
    regret: Bound | None = None
    consistent: bool | None = None
    _: KW_ONLY
    mass: Number = None
    models: Number = None
    asked: Number = None
    side_models: Number = None
    classes: Number = None
    facts: Mapping[str, Any] = field(default_factory=dict)
    brier: Guarantee | None = None
    relays: bool = False
    expected_loss: float | None = None
    note: str = ""
    promise: str = ""

    @classmethod
    def linear(cls, factor: Number, *, consistent: bool | None, **others: Any) -> Guarantee:
        """One factor for error and, if the stage is consistent, for regret too."""
        return cls(Bound(factor), Bound(factor) if consistent else None, consistent, **others)


class Evidence(NamedTuple):
    """What an audit has seen of one problem's test rows, for bounds that depend on the data or the fit.

    The rates in `rates_below` may be upper bounds, so a bound must not fall when one of them rises.
    `state` is the replay's own copy, so `transform_data` may leave notes in it for `guarantee`.
    """

    problem: Problem
    state: State
    predictions: Predictions
    row_losses: Array
    """The stage's own loss on each row."""
    rates_below: Array
    masses_below: Array
    """Both have an entry for each sub-problem."""


class Finding(NamedTuple):
    """What test rows show of a promise, in a phrase, and the `chance` of rows this bad were it kept.

    A chance of NaN says that these rows cannot test it.
    """

    text: str
    chance: float

    @property
    def is_broken(self) -> bool:
        """So chance alone fails a promise in at most one audit of a thousand."""
        return bool(self.chance < 0.001)
