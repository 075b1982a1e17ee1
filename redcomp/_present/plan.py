"""`parse`, and the plan that users get from it."""

from collections.abc import Mapping
from typing import Any

from .._guarantees.compose import StackGuarantee, compose
from .._plan.plan import Plan
from .._plan.resolve import resolve
from .drawing import to_svg


class ExplainedPlan(Plan):
    """A plan that states its guarantee, and draws itself in a notebook."""

    def guarantee(self, n_classes: int | None = None) -> StackGuarantee:
        """The stages' bounds, composed. Without `n_classes` (classes, or labels) they are in terms of k.

        >>> print(parse("ovo -> svm").guarantee())
        error rate ≤ (k - 1)·e; regret ≤ (k - 1)·r; consistent
        >>> parse("ovo -> svm").guarantee(n_classes=10).error.factor
        9.0
        """
        return compose(self, n_classes)

    def _repr_html_(self) -> str:
        return to_svg(self)


def parse(text: str, learners: Mapping[str, Any] | None = None) -> ExplainedPlan:
    """Complete and check a pipeline. `learners` gives names to your own estimators.

    >>> print(parse("ovo -> svm(C=10)"))
    multiclass -> ovo -> binary(svm(C=10))
    """
    return ExplainedPlan(resolve(text, learners).top)
