"""Checks of a stage in a real stack, over a real learner."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
from scipy import sparse

from .._engine.fitted import Fitted, Node
from .._engine.fitting import fit_stack
from .._engine.leaves import LeafFitter
from .._plan.introspection import input_tags
from .._plan.steps import LearnerStep, StageStep
from ..plugin import Array, Features, Problem, Want
from ._data import Sample, same, with_their_groups
from ._failure import StageCheckError, dense, require, show

_ROWS, _COLUMNS, _CLASSES, _ASKED = 30, 4, 3, 7


def check_behaviour(step: StageStep, rng: np.random.Generator) -> Iterator[str]:
    sample, X = Sample.draw(step.kind, rng, _ROWS, _CLASSES), rng.normal(size=(_ROWS, _COLUMNS))
    weight, seed = rng.uniform(1, 2, _ROWS), int(rng.integers(2**31))
    weight[rng.choice(_ROWS, 3, replace=False)] = 0
    wants = [want for want in get_args(Want) if want in step.kind.offers(step.offers)]
    problem = sample.problem(X, weight)
    chosen = with_their_groups(problem.groups, np.arange(_ASKED))
    asked, rows = problem.features.take(chosen), np.arange(len(chosen))

    def fit(problem: Problem) -> Fitted:
        return fit_stack(step, problem, LeafFitter(), seed)

    def answers(model: Fitted, features: Features = asked) -> dict[Want, Array]:
        return {want: dense(getattr(model.answer(features, want), want)) for want in wants}

    def compare(found: dict[Want, Array], when: str, at: Array = rows) -> None:
        for want, values in found.items():
            if not same(values, expected[want][at]):
                before, after = show(expected[want][at]), show(values)
                raise StageCheckError(f"its {want} change {when}\n  before: {before}\n  after:  {after}")

    model = fit(problem)
    expected = answers(model)
    _check_shapes(step, problem, expected, len(rows))
    yield "its answers have the right shapes"

    compare(answers(fit(sample.problem(X, weight))), "between two fits with one seed; use problem.rng")
    compare(answers(model), "when it is asked again")
    yield "the same seed gives the same answers"

    kept = np.flatnonzero(weight)
    compare(answers(fit(sample.take(kept).problem(X[kept], weight[kept]))), "without the rows of weight 0")
    yield "weight 0 is the same as removing the row"

    for some in (rng.permutation(rows), rows[-1:], rows[1:3]):
        at = with_their_groups(asked.groups, some)
        compare(answers(model, asked.take(at)), f"when it is asked about the rows {show(at)} alone", at)
    yield f"{'row' if asked.groups is None else 'group'} order and batch size do not change an answer"

    # Learners solve sparse problems by other methods, so the values may differ.
    if all(input_tags(leaf.estimator).sparse for leaf in step.walk() if isinstance(leaf, LearnerStep)):
        thin = sample.problem(sparse.csr_array(X), weight)
        try:
            found = answers(fit(thin), thin.features.take(chosen))
        except Exception as error:
            raise StageCheckError(f"it fails on a sparse X with {type(error).__name__}: {error}") from error
        _check_shapes(step, thin, found, len(rows))
        yield "it takes sparse input"

    if isinstance(model, Node):
        _check_plain(model.state, "state")
        yield "its state is plain data"

    if "<locals>" not in type(step.stage).__qualname__:  # pickle cannot name a class inside a function
        compare(answers(pickle.loads(pickle.dumps(model))), "after pickling")
        yield "it survives pickling"


def _check_shapes(step: StageStep, problem: Problem, answers: dict[Want, Array], n_rows: int) -> None:
    model_answer = step.kind.constant(problem)
    for want, values in answers.items():
        one_row = getattr(model_answer, want)
        shape = (n_rows, *(values if one_row is None else one_row).shape[1:])
        require(values.shape == shape, f"its {want} for {n_rows} rows have shape {values.shape}, not {shape}")
        if values.dtype.kind == "f":
            require(not np.isnan(values).any(), f"its {want} hold NaN: {show(values)}")
        if want == "probabilities":
            require(same(values, values.clip(0, 1)), f"its probabilities leave [0, 1]: {show(values)}")


def _check_plain(value: Any, place: str) -> None:
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check_plain(item, f"{place}[{key!r}]")
    elif not (
        isinstance(value, int | float | str | np.generic | np.ndarray | None) or sparse.issparse(value)
    ):
        raise StageCheckError(
            f"{place} is a {type(value).__name__}; keep numbers, text, arrays, and lists or dicts of them"
        )
