"""Answers for a problem's rows from models that did not see them."""

from collections.abc import Callable, Generator
from typing import Any

import numpy as np

from redcomp.plugin import Array, Problem, Want
from redcomp.plugin.kit.classification import stratified_folds
from redcomp.plugin.kit.groups import group_folds, number_groups
from redcomp.plugin.kit.scores import CERTAIN

Splits = list[tuple[Array, Array]]
Derive = Callable[..., Problem]


def strata(problem: Problem) -> Array:
    """Each row's class, counting from 0, if it has just one. Otherwise all rows are alike."""
    y = problem.y
    if problem.n_classes and isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind in "biu":
        return np.unique(y, return_inverse=True)[1]
    return np.zeros(problem.n_rows, dtype=np.intp)


def split(problem: Problem, n_folds: int, rng: np.random.Generator) -> Splits:
    """Folds of whole groups, or else stratified by class. A lone row is its own training set."""
    seed = int(rng.integers(2**32))
    if problem.groups is not None and np.ptp(problem.groups):
        groups = number_groups(problem.groups)
        sizes = np.bincount(groups)
        return group_folds(groups, sizes, min(n_folds, len(sizes)), seed)
    if problem.n_rows == 1:
        return [(np.arange(1), np.arange(1))]
    return stratified_folds(strata(problem), min(n_folds, problem.n_rows), seed)


def held_out(
    problem: Problem, splits: Splits, want: Want, derive: Derive = Problem.derive
) -> Generator[Any, Any, Array]:
    """`derive` makes a fold's problem, and is called as `Problem.derive` is, with `rows` and `keep`."""
    models = yield (derive(problem, rows=train, keep=False) for train, _ in splits)
    tests = [test for _, test in splits]
    answers = yield (m.ask(problem.derive(rows=test), want) for m, test in zip(models, tests, strict=True))
    return np.asarray(np.concatenate(answers)[np.argsort(np.concatenate(tests))])


def held_out_by_strata(
    problem: Problem, strata: Array, n_folds: int, want: Want, derive: Derive = Problem.derive
) -> Generator[Any, Any, Array]:
    """The same, as a table of doubles. There must be two rows or more."""
    splits = stratified_folds(strata, min(n_folds, problem.n_rows), int(problem.rng.integers(2**32)))
    answers = yield from held_out(problem, splits, want, derive)
    return answers.reshape(problem.n_rows, -1).astype(np.float64, copy=False)


def without_certainty(scores: Array) -> Array | None:
    """A fold that lacks a class answers with certainty, which would swamp the rest. None if all do."""
    ordinary = scores[np.abs(scores) < CERTAIN / 2]
    return scores.clip(ordinary.min(), ordinary.max()) if len(ordinary) else None
