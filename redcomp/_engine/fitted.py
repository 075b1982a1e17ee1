"""The fitted tree: a node for each problem that a stage took, and a leaf for each that a learner took."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from .._plan.steps import StageStep, Step
from ..plugin import (
    Array,
    Block,
    Features,
    Model,
    Models,
    Prediction,
    Predictions,
    Problem,
    State,
    Traced,
    Want,
)
from ..plugin._features import partitions_of
from ..plugin._learner import interleave, rows_by_value
from ..plugin._prediction import Question
from ..plugin._traced.array import lifted
from .asking import Request, serve
from .rounds import drive


class Footprint(NamedTuple):
    """Roughly how many numbers answering one row holds at once, and how many it is best to hold."""

    width: int
    chunk_cells: int


class Leaf(Model):
    """Place `index` in a block. It has neither until its batch is fitted."""

    __slots__ = ("block", "cost_totals", "index", "step")
    block: Block
    index: int
    n_leaves = 1

    def __init__(self, step: Step) -> None:
        self.step = step
        self.cost_totals = 0.0, 0.0
        """Of its rows' weight times cost, and of their weight. They scale a stream's further costs."""

    @property
    def offers(self) -> frozenset[str]:
        return self.step.offers

    @property
    def delegate(self) -> Leaf:
        return self

    @property
    def footprint(self) -> Footprint:
        return Footprint(1, self.block.chunk_cells)

    def answer(self, features: Features, want: Want) -> Prediction:
        stacked = self.ask_block(features, np.array([self.index]), want)
        return Prediction(*(None if values is None else values[:, 0] for values in _fields(stacked)))

    def ask_block(self, features: Features, which: Array, want: Want) -> Prediction:
        """For any leaves of its block."""
        if not features.is_traced:
            return self.block.answer(features, which, want)
        # A block that ignores X answers with plain arrays.
        found = _fields(self.block.answer_traced(features, which, want))
        return Prediction(*(None if each is None else lifted(each, features.source) for each in found))


class Node(Model):
    """What a stage learned from one problem, and the models of the sub-problems that it kept."""

    __slots__ = (
        "_footprint",
        "_models",
        "children",
        "class_costs",
        "classes",
        "labels",
        "n_rows",
        "state",
        "step",
    )

    def __init__(
        self,
        step: StageStep,
        state: State,
        children: list[Fitted],
        classes: Sequence[str],
        class_costs: tuple[float, float] | None,
        labels: Sequence[str] = (),
        n_rows: int = 0,
    ) -> None:
        self.step = step
        self.state = state
        self.children = children
        self.classes = classes
        self.class_costs = class_costs
        self.labels = labels
        """What messages call each child's sub-problem."""
        self.n_rows = n_rows
        self._models: Siblings | None = None
        self._footprint: Footprint | None = None

    @property
    def offers(self) -> frozenset[str]:
        return self.step.offers

    @property
    def n_leaves(self) -> int:
        return sum(child.n_leaves for child in self.children)

    @property
    def models(self) -> Siblings:
        """The children that its prediction hook sees: those of the next step, if there is one."""
        if self._models is None:
            below = self.step.below
            self._models = Siblings(child for child in self.children if below in (None, child.step))
        return self._models

    @property
    def delegate(self) -> Fitted:
        """The first model at or below this one that does more than pass answers through."""
        if not self.step.passes_through:
            return self
        return next(child for child in self.children if self.step.below in (None, child.step)).delegate

    @property
    def footprint(self) -> Footprint:
        if self._footprint is None:
            widths, cells = zip(*(child.footprint for child in self.children), strict=True)
            if self.step.asks_selectively:  # it makes many calls, however few the rows
                self._footprint = Footprint(len(self.classes) + max(widths), Block.chunk_cells)
            else:
                self._footprint = Footprint(len(self.classes) + sum(widths), max(cells))
        return self._footprint

    def answer(self, features: Features, want: Want) -> Prediction:
        if self.step.passes_through:
            return self.delegate.answer(features, want)
        step, models = self.step, self.models
        problem = Problem(features, classes=self.classes, class_costs=self.class_costs)
        step.reveal_details(problem)
        result = step.hook.transform_prediction(
            predictions=Predictions(lambda wanted: models.answer(features, wanted)),
            models=models,
            problem=problem,
            kind=step.kind,
            state=self.state,
            want=want,
            linear=step.over_linear,
        )
        if isinstance(result, Generator):
            result = drive(result, answer_round)
        if not isinstance(result, Prediction):
            raise TypeError(f"{step.name}'s transform_prediction must return a Prediction, not {result!r}")
        step.kind.complete(result, want, len(self.classes))
        if getattr(result, want) is None:
            raise TypeError(f"{step.name}'s transform_prediction was asked for {want} and gave none")
        return result


Fitted: TypeAlias = Leaf | Node


class Siblings(Models):
    """Sibling models. Those that are leaves of one block, under any pass-through stages, answer as one."""

    def __init__(self, models: Iterable[Fitted]) -> None:
        super().__init__(models)
        self._layout: _Layout | None = None

    @property
    def layout(self) -> _Layout:
        if self._layout is None:
            self._layout = _Layout(cast(Fitted, model).delegate for model in self)
        return self._layout

    def answer(self, features: Features, want: Want) -> Prediction:
        """Every model's answers, one model per column."""
        layout = self.layout
        parts = []
        for owner, positions, places in zip(layout.owners, layout.positions, layout.places, strict=True):
            if isinstance(owner, Block):
                parts.append(
                    (positions, cast(Leaf, self[positions[0]]).delegate.ask_block(features, places, want))
                )
            else:
                fields = _fields(owner.answer(features, want))
                parts.append((positions, Prediction(*(None if v is None else v[:, None] for v in fields))))
        if len(parts) == 1:
            return parts[0][1]
        with_labels = want == "scores" and all(part.labels is not None for _, part in parts)
        names = (want, "labels") if with_labels else (want,)
        return Prediction(**{n: interleave([(at, getattr(p, n)) for at, p in parts], axis=1) for n in names})

    def answer_each(self, features: Features, which: Array, want: Want) -> Array:
        """The answer of model `which[i]` for row i."""
        if features.is_traced:  # a graph asks them all
            answers = getattr(self.answer(features, want), want)
            return np.take_along_axis(answers, which.reshape(-1, *[1] * (answers.ndim - 1)), 1)[:, 0]
        layout = self.layout
        parts = []
        for number, rows in rows_by_value(layout.owner_of[which]):
            owner, asked = layout.owners[number], features if len(rows) == len(which) else features.take(rows)
            if isinstance(owner, Block):
                parts.append((rows, owner.answer_each(asked, layout.place_of[which[rows]], want)))
            else:
                parts.append((rows, getattr(owner.answer(asked, want), want)))
        return interleave(parts, axis=0)


class _Layout:
    """Which block or node owns each model of a group, and at which place."""

    def __init__(self, models: Iterable[Fitted]) -> None:
        members: dict[Block | Node, list[tuple[int, int]]] = defaultdict(list)
        for position, model in enumerate(models):
            owner, place = (model.block, model.index) if isinstance(model, Leaf) else (model, 0)
            members[owner].append((position, place))
        self.owners = list(members)
        self.positions = [np.array([position for position, _ in pairs]) for pairs in members.values()]
        self.places = [np.array([place for _, place in pairs]) for pairs in members.values()]
        self.owner_of, self.place_of = np.empty((2, sum(map(len, self.positions))), dtype=np.intp)
        for number, (positions, places) in enumerate(zip(self.positions, self.places, strict=True)):
            self.owner_of[positions], self.place_of[positions] = number, places


def answer_round(request: Question | Iterable[Question]) -> Any:
    """The answers to a question, or a list of those to several."""
    if isinstance(request, Question):
        return answer_round([request])[0]
    if not isinstance(request, Iterable):
        raise TypeError(f"a stage yielded {request!r} where a question, model.ask(...), belongs")
    answers: list[Any] = []
    waiting: dict[int, Request] = {}
    for question in request:
        if not isinstance(question, Question):
            answers.append(answer_round(question))
            continue
        asked, problem, want, which = question
        per_row = () if which is None else (which if isinstance(which, Traced) else np.asarray(which),)
        if not problem.n_rows:
            # Learners refuse empty input, and a stage should not have to care.
            shape = (0, len(asked)) if isinstance(asked, Models) and which is None else (0,)
            answers.append(np.empty(shape, dtype=bool if want == "labels" else float))
        elif partitions_of(problem.features.source) is None:
            answers.append(_answer(asked, want, problem.features, *per_row))
        else:
            waiting[len(answers)] = Request(
                functools.partial(_answer, asked, want), problem.features, per_row
            )
            answers.append(None)
    for place, answer in zip(waiting, serve(list(waiting.values())), strict=True) if waiting else ():
        answers[place] = answer
    return answers


def _answer(asked: Model | Models, want: Want, features: Features, which: Array | None = None) -> Any:
    if isinstance(asked, Siblings) and which is not None:
        return asked.answer_each(features, which, want)
    return getattr(cast(Fitted | Siblings, asked).answer(features, want), want)


def _fields(prediction: Prediction) -> tuple[Any, ...]:
    return prediction.labels, prediction.scores, prediction.probabilities, prediction.distances
