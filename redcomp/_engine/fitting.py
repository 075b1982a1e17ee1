"""Sends a problem down a stack, depth first."""

import itertools
from collections.abc import Generator, Iterable
from typing import Any

from .._plan.steps import LearnerStep, StageStep, Step
from ..plugin import Problem, State
from ..plugin._features import copied_out
from ..plugin._partitions import NotGatheredError
from ..plugin._prediction import Question
from .fitted import Fitted, Node, Siblings, answer_round
from .leaves import LeafFitter
from .rounds import drive
from .seeds import child_seed


def fit_stack(top: Step, problem: Problem, leaves: LeafFitter, seed: int) -> Fitted:
    """Fit the problem, less its rows of weight 0."""
    with leaves:
        leaves.foresee(top, problem.n_classes)
        fitted = _fit(top, without_weightless(problem), leaves, seed, "")
        leaves.flush()
    return fitted


def without_weightless(problem: Problem) -> Problem:
    """A row of weight 0 may hold a class that the problem does not have."""
    if problem.weight is not None:
        if not problem.weight.all():
            problem = problem.derive(rows=problem.weight > 0)
        if problem.weight is not None and (problem.weight == 1).all():
            problem.weight = None
    return problem


def _fit(step: Step, problem: Problem, leaves: LeafFitter, seed: int, above: str) -> Fitted:
    step.kind.adopt(problem)
    if (known := leaves.known_model(step, problem)) is not None:
        return known
    if isinstance(step, LearnerStep):
        return leaves.add(step, problem, seed, above + step.name)
    if not problem.n_rows or (problem.cost is not None and not problem.cost.any()):
        return leaves.add_constant(step, problem)
    leaves.count.check_declared(step, problem.n_classes)
    make_ready(step, problem, seed)
    run = _TrainingCall(step, leaves, seed, above)
    state: State = {}
    try:
        run.transform(problem, state, replay=False)
    except NotGatheredError as error:
        raise error.blaming(step.call) from None
    if not run.children:  # as when there is one class, and so no pair
        return leaves.add_constant(step, problem)
    return node_of(step, problem, state, run.children, run.labels, problem.n_rows)


def make_ready(step: StageStep, problem: Problem, seed: int) -> None:
    """For the stage to train on."""
    if problem.features.columns and not step.passes_through:
        # The leaves below can be fused only if they share one X.
        problem.features = copied_out(problem.features)
    problem._seed, problem._rng = seed, None


def node_of(
    step: StageStep, problem: Problem, state: State, children: list[Fitted], labels: list[str], n_rows: int
) -> Node:
    if step.passes_through and sum(step.below in (None, child.step) for child in children) != 1:
        raise TypeError(
            f"{step.name} needs a transform_prediction hook, unless it hands just one problem down"
        )
    return Node(step, state, children, problem.classes, problem.class_costs, labels, n_rows)


def label_of(step: StageStep, problem: Problem, position: int) -> str:
    """As in `ovo[B or R]`."""
    if problem.name is None and step.passes_through:
        return step.name
    return f"{step.name}[{problem.name or f'#{position + 1}'}]"


def seed_of(step: StageStep, seed: int, position: int) -> int:
    """That of the stage's sub-problem at this position."""
    return seed if position == 0 and step.stage.shares_seed else child_seed(seed, position)


class TransformCall:
    """One call of a stage's `transform_data`. Subclasses say how a sub-problem gets its model."""

    def __init__(self, step: StageStep) -> None:
        self.step = step
        self._latest: tuple[Problem, Fitted] | None = None

    def solve(self, step: Step, problem: Problem) -> Fitted:
        raise NotImplementedError

    def repeat(self, problem: Problem, model: Fitted) -> Fitted:
        """Give the latest model a further place among the children, as a stage asks by yielding it.

        A replay can then fetch it with a problem of no rows, and use its answers to build the real one.
        And training can try a model out with `keep=False` before it keeps it.
        """
        return self._hand_down(problem)

    def before_answering(self) -> None:
        pass

    def transform(self, problem: Problem, state: State, *, replay: bool) -> None:
        step = self.step
        step.reveal_details(problem)
        result = step.hook.transform_data(
            problem=problem, kind=step.kind, state=state, replay=replay, linear=step.over_linear
        )
        if isinstance(result, Generator):
            drive(result, self._serve)
        else:
            self._serve(result)

    def _serve(self, request: Any) -> Any:
        if isinstance(request, Problem):
            return self._hand_down(request)
        if isinstance(request, Question):
            self.before_answering()
            return answer_round(request)
        if self._latest and request is self._latest[1]:
            return self.repeat(*self._latest)
        if not isinstance(request, Iterable) or isinstance(request, str):
            raise TypeError(f"{self.step.name}'s transform_data must give problems, not {request!r}")
        items = iter(request)
        first = next(items, None)
        if first is None:
            return Siblings([])
        if isinstance(first, Question):  # they may share a pass over the rows
            questions = [first, *items]
            if all(isinstance(each, Question) for each in questions):
                self.before_answering()
                return answer_round(questions)
            items = iter(questions[1:])
        replies = map(self._serve, itertools.chain([first], items))
        return Siblings(replies) if isinstance(first, Problem) else list(replies)

    def _hand_down(self, problem: Problem) -> Fitted:
        below = self.step.below if problem.branch is None else self.step.branches[problem.branch.index]
        if below is None:
            raise TypeError(f"{self.step.name} is terminal, so each of its sub-problems needs a branch")
        self._latest = problem, self.solve(below, problem)
        return self._latest[1]


class _TrainingCall(TransformCall):
    def __init__(self, step: StageStep, leaves: LeafFitter, seed: int, above: str) -> None:
        super().__init__(step)
        self.children: list[Fitted] = []
        self.labels: list[str] = []
        self._leaves, self._seed, self._above = leaves, seed, above
        self._count, self._label = 0, ""

    def solve(self, step: Step, problem: Problem) -> Fitted:
        position, self._count = self._count, self._count + 1
        self._label = label_of(self.step, problem, position)
        place = f"{self._above}{self._label} -> "
        seed = seed_of(self.step, self._seed, position)
        fitted: Fitted = problem.model or _fit(step, problem, self._leaves, seed, place)
        return self.repeat(problem, fitted) if problem.keep else fitted

    def repeat(self, problem: Problem, model: Fitted) -> Fitted:
        self.children.append(model)
        self.labels.append(self._label)
        return model

    def before_answering(self) -> None:
        self._leaves.were_asked = True
        self._leaves.flush()
