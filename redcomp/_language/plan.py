"""The checked form of one pipeline."""

from __future__ import annotations

from typing import Any

import networkx as nx

from ..plugin import Kind
from .compose import StackGuarantee, compose
from .parameters import changed_values, value_fields
from .steps import LearnerStep, StageStep, Step
from .values import Verbatim


class Plan:
    """A complete, checked pipeline. `str(plan)` is its canonical text, which parses to an equal plan."""

    def __init__(self, top: Step) -> None:
        self._top = top

    @property
    def graph(self) -> nx.DiGraph:
        """The first kind, the stages and the learners, each named as in `set_params`.

        A node has the attributes `role`, `name` and `params`; an edge has the `kind` of the problems
        that travel along it.
        """
        top, graph = self._top, nx.DiGraph()
        graph.add_node(top.kind_name, role="kind", name=top.kind_name, params=changed_values(top.kind))
        graph.add_edge(top.kind_name, top.id, kind=top.kind_name)
        for step in top.walk():
            role = "stage" if isinstance(step, StageStep) else "learner"
            values = changed_values(step.stage) if isinstance(step, StageStep) else _plain(step.arguments)
            graph.add_node(step.id, role=role, name=step.name, params=values)
            for child in step.children if isinstance(step, StageStep) else ():
                graph.add_edge(step.id, child.id, kind=child.kind_name)
        return graph

    def guarantee(self, n_classes: int | None = None) -> StackGuarantee:
        """The stages' bounds, composed. Without `n_classes` (classes, or labels) they are in terms of k.

        >>> from redcomp import parse
        >>> print(parse("ovo -> svm").guarantee())
        error rate ≤ (k - 1)·e; regret ≤ (k - 1)·r; consistent
        >>> parse("ovo -> svm").guarantee(n_classes=10).error.factor
        9.0
        """
        return compose(self._top, n_classes)

    @property
    def _kind(self) -> Kind:
        return self._top.kind

    @property
    def _offers(self) -> frozenset[str]:
        return self._kind.offers(self._top.offers)

    @property
    def _learners(self) -> list[LearnerStep]:
        return [step for step in self._top.walk() if isinstance(step, LearnerStep)]

    def _parameters(self) -> dict[str, Any]:
        """Every `step__name` with its value. A key for several steps is left out where they disagree."""
        owners: list[tuple[str, str, Any]] = [(self._top.kind_name, self._top.kind_name, self._kind)]
        owners += [
            (s.id, s.name, s.stage if isinstance(s, StageStep) else s.estimator) for s in self._top.walk()
        ]
        parameters: dict[str, Any] = {}
        for step_id, name, owner in owners:
            is_estimator = hasattr(owner, "get_params")
            values = (
                owner.get_params() if is_estimator else {f: getattr(owner, f) for f in value_fields(owner)}
            )
            for key, value in values.items():
                parameters[f"{step_id}__{key}"] = value
                if step_id != name and not same_value(parameters.get(f"{name}__{key}", value), value):
                    del parameters[f"{name}__{key}"]
        return parameters

    def __str__(self) -> str:
        return self._top.text(changed_values(self._kind))

    def __repr__(self) -> str:
        return f"<Plan {self}>"

    def _repr_html_(self) -> str:
        """The graph, for notebooks."""
        from .._drawing import to_svg  # it draws plans, so it imports this module

        return to_svg(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))


def _plain(value: Any) -> Any:
    """A copy in which nested learners are their text."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value.text if isinstance(value, Verbatim) else value


def same_value(a: Any, b: Any) -> bool:
    """Equality that is safe for arrays and estimators, and that tells 1 from 1.0 as scikit-learn does."""
    return a is b or (type(a) is type(b) and isinstance(a, int | float | str) and a == b)
