"""The fitted model. It stands alone: it needs no parser, and no unfitted estimator."""

import functools
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import networkx as nx

from .._engine.fitted import Fitted
from .._engine.fitting import fit_stack
from .._engine.leaves import LeafFitter
from .._engine.predicting import predict_in_chunks
from .._guarantees.audit import Audit, audit_problem
from .._plan.introspection import class_weight_tables
from .._plan.plan import Plan
from .._plan.steps import LearnerStep, Step
from ..plugin import Picture, Prediction, Problem, State, Want
from ..plugin._features import count_rows
from .inputs import Rows, check_metadata, check_total

FitTree = Callable[[Step, Problem, LeafFitter, int], Fitted]


@dataclass(eq=False, repr=False)
class FittedStack:
    """A plan's steps with their parameters, the tree of what they learned, and the first kind's encoding."""

    plan: Plan
    root: Fitted
    encoding: State

    @classmethod
    def fit(cls, plan: Plan, rows: Rows, seed: int, fit_tree: FitTree, **running: Any) -> Self:
        """`running` holds the arguments of `LeafFitter`."""
        top, kind = plan.top, plan.kind
        encoding = kind.learn_encoding(rows.y, rows.weight)
        problem = _encoded(plan, rows, encoding)
        if isinstance(top, LearnerStep):
            # A native learner sees encoded targets, so the classes that its `class_weight` names must follow.
            for key, table in class_weight_tables(top.estimator).items():
                top.estimator.set_params(**{key: kind.translate_class_weight(table, encoding)})
        root = fit_tree(top, problem, LeafFitter(**running), seed)

        def fit_scratch(part: Problem) -> Callable[[Problem, Want], Any]:
            model = root if part is problem else fit_stack(top, part, LeafFitter(**running), seed)
            return lambda asked, want: predict_in_chunks(
                model, asked.features, want, n_jobs=running["n_jobs"]
            )

        problem._seed, problem._rng = seed, None
        kind.calibrate(problem, encoding, fit_scratch)
        return cls(plan, root, encoding)

    @functools.cached_property
    def _routes(self) -> list[list[str]]:
        top = self.plan.top
        paths = (nx.shortest_path(top.graph, top.id, learner.id) for learner in self.plan.learners)
        return [[top.graph.nodes[node]["step"].plugin for node in path] for path in paths]

    def answer(self, X: Any, want: Want, metadata: Mapping[str, Any], n_jobs: int | None = None) -> Any:
        kind = self.plan.kind
        if metadata:
            check_metadata(kind, kind.predict_metadata, metadata, count_rows(X))
        for caveat in dict.fromkeys(kind.caveat(want, route) for route in self._routes):
            if caveat:
                warnings.warn(caveat, stacklevel=4)
        decode = functools.partial(kind.decode, want=want, encoding=self.encoding)
        return predict_in_chunks(self.root, kind.view(X, metadata), kind.decoded_from(want), decode, n_jobs)

    def metrics(
        self, rows: Rows, wants: Iterable[Want] = ("scores", "probabilities"), n_jobs: int | None = None
    ) -> dict[str, float]:
        """The kind's metrics, from the labels, what they are decoded from, and any of `wants` on offer."""
        check_total(rows.weight)
        kind, metadata = self.plan.kind, dict(rows.metadata)
        asked = {name: metadata[name] for name in kind.predict_metadata if name in metadata}
        wanted: set[Want] = {"labels", kind.decoded_from("labels"), *wants}
        answers = {
            want: self.answer(rows.X, want, asked, n_jobs) for want in wanted if want in self.plan.offers
        }
        if (groups := kind.view(rows.X, metadata).groups) is not None:  # they may come from X
            metadata[kind.group_metadata] = groups
        return kind.metrics(rows.y, Prediction(**answers), self.encoding, rows.weight, metadata)

    def audit(self, rows: Rows) -> Audit:
        problem = _encoded(self.plan, rows, self.encoding)
        return audit_problem(self.root, problem, self.plan.kind.unseen(rows.y, self.encoding))

    def picture(self, rows: Rows) -> Picture | None:
        problem = _encoded(self.plan, rows, self.encoding)
        ask = functools.partial(predict_in_chunks, self.root, problem.features)
        return self.plan.kind.picture(problem, rows.y, ask)


def _encoded(plan: Plan, rows: Rows, encoding: State) -> Problem:
    check_total(rows.weight)
    blank = Problem(plan.kind.view(rows.X, rows.metadata), weight=rows.weight)
    return plan.kind.encode(blank, rows.y, encoding, rows.metadata)
