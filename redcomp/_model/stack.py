"""The fitted model. It stands alone: it needs no parser, and no unfitted estimator."""

from __future__ import annotations

import copy
import dataclasses
import functools
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import networkx as nx
import numpy as np

from .._engine.fitted import Fitted
from .._engine.fitting import fit_stack
from .._engine.leaves import LeafFitter
from .._engine.predicting import predict_in_chunks
from .._engine.teaching import Teacher
from .._guarantees.audit import Audit, audit_problem
from .._plan.introspection import class_weight_tables
from .._plan.plan import Plan
from .._plan.steps import LearnerStep, Step
from .._tables.columns import Typed
from .._tables.preparation.hashed import HashedPreparation
from .._tables.preparation.whole import Preparation
from ..plugin import Features, Kind, Partitioned, Picture, Prediction, Problem, State, Want, affordable
from ..plugin._codec import GivenMetadata
from ..plugin._features import count_rows
from .inputs import Rows, check_total, checked_metadata
from .sampling import draw
from .tested import Tested

FitTree = Callable[[Step, Problem, LeafFitter, int], Fitted]


@dataclass(eq=False, repr=False)
class FittedStack:
    """A plan's steps with their parameters, the tree of what they learned, and the first kind's encoding."""

    plan: Plan
    root: Fitted
    encoding: State
    preparation: Preparation | HashedPreparation | None = None
    """If it has one, its X is typed `Columns`."""
    seed: int = 0
    n_rows: int = 0
    """How many it has learned from."""
    n_chosen: int = 0
    """For how many rows `choose` has drawn."""
    progress: State = field(default_factory=dict)
    """Whatever the program that feeds it a stream wants kept with it."""
    record: State = field(default_factory=dict)
    """How it scored when it was made, if that is known: its `metrics`, and the `method` in words."""
    teacher: Teacher | None = None
    """Once it has learned from a stream in this process."""

    @classmethod
    def fit(cls, plan: Plan, rows: Rows, seed: int, fit_tree: FitTree, **running: Any) -> Self:
        """`running` holds the arguments of `LeafFitter`."""
        top, kind = plan.top, plan.kind
        if not kind.takes_weights and rows.weight is not None and not np.isin(rows.weight, (0, 1)).all():
            raise ValueError(
                f"{top.kind_name} takes no weights but 0 and 1: its promise needs independent rows, "
                "and a row of weight 2 is not two of those; leave the weights out"
            )
        encoding = kind.learn_encoding(rows.y, rows.weight)
        preparation, problem = settle(plan, rows, encoding)
        root = fit_tree(top, problem, LeafFitter(**running), seed)

        def fit_scratch(part: Problem) -> Callable[[Problem, Want], Any]:
            model = root if part is problem else fit_stack(top, part, LeafFitter(**running), seed)
            return lambda asked, want: predict_in_chunks(
                model, asked.features, want, n_jobs=running["n_jobs"]
            )

        problem._seed, problem._rng = seed, None
        kind.calibrate(problem, encoding, fit_scratch)
        return cls(plan, root, encoding, preparation, seed, problem.n_rows)

    @functools.cached_property
    def _routes(self) -> list[list[str]]:
        top = self.plan.top
        paths = (nx.shortest_path(top.graph, top.id, learner.id) for learner in self.plan.learners)
        return [[top.graph.nodes[node]["step"].plugin for node in path] for path in paths]

    def answer(self, X: Any, want: Want, metadata: Mapping[str, Any], n_jobs: int | None = None) -> Any:
        kind = self.plan.kind
        if metadata:
            metadata = checked_metadata(kind, kind.predict_metadata, metadata, count_rows(X))
        return self.answerer(want)(self.features(X, metadata), n_jobs=n_jobs)

    def answerer(self, want: Want) -> Callable[..., Any]:
        """From `features` to the user's answers."""
        kind = self.plan.kind
        for route in self._routes:
            if caveat := kind.caveat(want, route):
                warnings.warn(caveat, stacklevel=5)
        decode = functools.partial(kind.decode, want=want, encoding=self.encoding)
        return functools.partial(predict_in_chunks, self.root, want=kind.decoded_from(want), decode=decode)

    def undecoded(self, rows: Rows, wants: Iterable[Want], n_jobs: int | None = None) -> Prediction:
        """The stack's own answers, as a stage above it would get them."""
        features = self.features(rows.X, rows.metadata)
        return Prediction(
            **{want: predict_in_chunks(self.root, features, want, n_jobs=n_jobs) for want in wants}
        )

    def features(self, X: Any, metadata: Mapping[str, Any]) -> Features:
        """The rows as the top of the stack sees them."""
        return _view(
            self.kind_over_features, self.prepared(X), self.encoding, GivenMetadata(self.plan.kind, metadata)
        )

    def metrics(
        self,
        rows: Rows,
        wants: Iterable[Want] = ("scores", "probabilities"),
        n_jobs: int | None = None,
        answers: dict[Want, Any] | None = None,
    ) -> dict[str, float]:
        return self.tested(rows, wants, n_jobs, answers).metrics()

    def tested(
        self,
        rows: Rows,
        wants: Iterable[Want],
        n_jobs: int | None = None,
        answers: dict[Want, Any] | None = None,
    ) -> Tested:
        """The rows with their labels, what those are decoded from, and any of `wants` on offer.

        `answers` holds those that are known for these rows already, and gains the others.
        """
        check_total(rows.weight)
        kind, metadata = self.plan.kind, GivenMetadata(self.plan.kind, rows.metadata)
        asked = {name: metadata[name] for name in kind.predict_metadata if name in metadata}
        wanted: set[Want] = {"labels", kind.decoded_from("labels"), *wants}
        answers = {} if answers is None else answers
        for want in wanted - answers.keys():
            if want in self.plan.offers:
                answers[want] = self.answer(rows.X, want, asked, n_jobs)
        groups = self.kind_over_features.view(self.prepared(rows.X), metadata).groups  # they may come from X
        kept = Rows(np.arange(count_rows(rows.X)), rows.y, rows.weight, metadata, rows.groups)
        if groups is not None:
            kept = kept._replace(metadata={**metadata, kind.group_metadata: groups}, groups=groups)
        return Tested(kind, self.encoding, kept, answers)

    def answerable(self, rows: Rows) -> Rows:
        """The rows or, under a limit on memory, as many as this process can hold all answers for."""
        row_bytes = 8 * max(1, self.root.footprint.width)
        room = affordable(len(rows.X) * row_bytes)
        if isinstance(rows.X, Partitioned):
            room = min(room, rows.X.scheduler.room_here)
        return self._sample(rows, room / row_bytes)

    def auditable(self, rows: Rows) -> Rows:
        """The rows or, if they are partitioned, as many as one worker can hold with their answers."""
        if not isinstance(X := rows.X, Partitioned):
            return rows
        return self._sample(rows, X.scheduler.room / (X.row_bytes + 8 * self.root.footprint.width))

    def problem(self, rows: Rows) -> Problem:
        return encoded(self.kind_over_features, rows._replace(X=self.prepared(rows.X)), self.encoding)

    def audit(self, rows: Rows) -> Audit:
        if isinstance(X := rows.X, Partitioned):  # a pass for each model would take too long
            if (sample := self.auditable(rows)) is not rows:
                note = f"the audit is of {len(sample.X):,} of the {len(X):,} rows, as memory allows"
                warnings.warn(note, stacklevel=3)
            others = sample._replace(X=None)
            found: Audit = sample.X.on_one_worker(lambda whole: self.audit(others._replace(X=whole)))
            return found
        problem = self.problem(rows)
        return audit_problem(self.root, problem, self.plan.kind.unseen(rows.y, self.encoding))

    def picture(self, rows: Rows) -> Picture | None:
        problem = self.problem(rows)
        ask = functools.partial(predict_in_chunks, self.root, problem.features)
        return self.plan.kind.picture(problem, rows.y, ask)

    @functools.cached_property
    def kind_over_features(self) -> Kind:
        return without_columns(self.plan.kind) if self.preparation else self.plan.kind

    def _sample(self, rows: Rows, most_rows: float) -> Rows:
        return rows if len(rows.X) <= most_rows else rows.take(draw(self.kind_over_features, rows, most_rows))

    def prepared(self, X: Any) -> Any:
        return self.preparation.views(X) if self.preparation else X


def settle(
    plan: Plan, rows: Rows, encoding: State, hashed: HashedPreparation | None = None
) -> tuple[Preparation | HashedPreparation | None, Problem]:
    """Any preparation of the training rows, and their problem."""
    top, kind = plan.top, plan.kind
    given = [name for name in kind.detail_metadata if rows.metadata.get(name) is not None]
    if given and (fixed := [name for name in kind.detail_metadata if getattr(kind, name, None) is not None]):
        raise ValueError(
            f"{top.kind_name} trains on one {fixed[0]} for all rows, but got each row's {given[0]}; leave "
            f"{fixed[0]} out of the pipeline, and give {' and '.join(kind.detail_metadata)} for each row"
        )
    preparation: Preparation | HashedPreparation | None = hashed
    if isinstance(rows.X, Typed):
        encoding |= {"target_style": style} if (style := rows.X.schema.target_style) else {}
    if hashed:
        rows = rows._replace(X=hashed.views(rows.X))
    elif isinstance(rows.X, Typed):
        blank = rows._replace(X=np.broadcast_to(0.0, (len(rows.X), 1)))
        scratch = copy.deepcopy(encoding)

        def targets() -> Problem:
            return kind.for_features(encoded(without_columns(kind), blank, scratch))

        for_dense = any("dense" in step.takes for step in plan.learners)
        # Mean targets may be negative.
        marks_all = any(step.input_tags["positive_only"] for step in plan.learners)
        preparation, views = Preparation.fit(
            rows.X, rows.weight, targets, for_dense=for_dense, marks_all=marks_all
        )
        rows = rows._replace(X=views)
    problem = encoded(without_columns(kind) if preparation else kind, rows, encoding)
    if isinstance(top, LearnerStep):
        # A native learner sees encoded targets, so the classes that its `class_weight` names must follow.
        for key, table in class_weight_tables(top.estimator).items():
            top.estimator.set_params(**{key: kind.translate_class_weight(table, encoding)})
    return preparation, problem


def without_columns(kind: Kind) -> Kind:
    """A table's metadata is read apart from its features, so no parameter may look for it among them."""
    return dataclasses.replace(kind, **dict.fromkeys(kind.column_parameters.values()))  # type: ignore[type-var]


def encoded(kind: Kind, rows: Rows, encoding: State) -> Problem:
    check_total(rows.weight)
    metadata = GivenMetadata(kind, rows.metadata)
    blank = Problem(_view(kind, rows.X, encoding, metadata), weight=rows.weight)
    return kind.encode(blank, rows.y, encoding, metadata)


def _view(kind: Kind, X: Any, encoding: State, metadata: GivenMetadata) -> Features:
    features = kind.view(X, metadata)
    features.details = kind.details(encoding, metadata) if metadata else None
    return features
