"""Tests the first stage's promise about new rows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from .._engine.fitted import Fitted, Node
from .._engine.fitting import without_weightless
from ..plugin import Finding, Prediction, Predictions, Problem, Want


class PromiseAudit(NamedTuple):
    """`chance` is that of test rows this bad, were the promise kept. It fails below one in a thousand.

    Where the rows cannot test it, `chance` is NaN and `holds` is None.
    """

    promise: str
    finding: str
    chance: float
    holds: bool | None

    def __str__(self) -> str:
        broken = f"is BROKEN (the chance of this is {self.chance:.2g})"
        verdict = {True: "is kept", False: broken, None: "cannot be tested on these rows"}[self.holds]
        return f"The promise {verdict}: {self.promise}. Here {self.finding}."


def makes_promise(root: Fitted) -> bool:
    return isinstance(root, Node) and bool(root.step.hook.test_promise.get_hookimpls())


def audit_promise(root: Fitted, problem: Problem, ask: Callable[[Want], Any]) -> PromiseAudit | None:
    """`ask` gives the stack's own answers for the problem's rows."""
    if not (isinstance(root, Node) and makes_promise(root)):
        return None
    step, counted = root.step, slice(None) if problem.weight is None else problem.weight > 0
    step.kind.adopt(problem := without_weightless(problem.derive()))
    answers = Predictions(lambda want: Prediction(**{want: ask(want)[counted]}))
    found: Finding | None = step.hook.test_promise(
        problem=problem, predictions=answers, kind=step.kind, state=root.state
    )
    if found is None:
        return None
    promise = step.claims(len(root.classes), step.kind.facts).promise
    holds = None if math.isnan(found.chance) else not found.is_broken
    return PromiseAudit(promise, found.text, float(found.chance), holds)
