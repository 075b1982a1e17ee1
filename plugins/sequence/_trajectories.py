"""Steps all sequences together, and turns each step into a row of a multiclass problem."""

from typing import Any

import numpy as np
from scipy import sparse

from redcomp.plugin import Array, Model, Problem, Rounds

_START = -1
"""The label of the places before a sequence, and the number of their row."""


class Trajectories:
    """All of a problem's sequences. A row's history is the answers before it, the latest first."""

    def __init__(self, problem: Problem, history: int) -> None:
        if problem.groups is None:
            raise ValueError("a sequence problem must have groups")
        self._problem = problem
        order, places = np.argsort(problem.groups, kind="stable"), np.arange(problem.n_rows)
        step = places - np.searchsorted(problem.groups[order], problem.groups[order])
        # The first row of every sequence, then the second of those that have one, and so on.
        self._in_order = np.split(order[np.argsort(step, kind="stable")], np.cumsum(np.bincount(step))[:-1])
        self._earlier = np.empty((problem.n_rows, history), dtype=np.intp)
        for lag in range(history):
            self._earlier[order, lag] = np.where(step > lag, np.roll(order, lag + 1), _START)

    def histories(self, answers: Array, rows: Array | slice = slice(None)) -> Array:
        earlier = self._earlier[rows]
        return np.where(earlier == _START, _START, answers[earlier])

    def states(self, histories: Array, rows: Array | None = None, **others: Any) -> Problem:
        """The multiclass problem of these rows, with each place in their histories one-hot beside them."""
        (n_rows, history), width = histories.shape, self._problem.n_classes + 1
        columns = (histories - _START + width * np.arange(history)).ravel()
        marks = (np.ones(len(columns)), columns, np.arange(n_rows + 1) * history)
        one_hot = sparse.csr_array(marks, shape=(n_rows, history * width))
        return self._problem.derive(rows=rows, columns=one_hot, **others)

    def roll_in(self, policy: Model) -> Rounds:
        """A policy's answers, each given its earlier ones."""
        first = np.zeros(self._problem.n_rows, dtype=np.intp)
        return (yield from self.roll_in_mixture([policy], first, first))

    def roll_in_mixture(self, policies: list[Model], acting: Array, otherwise: Array) -> Rounds:
        """The same where `policies[acting[i]]` answers row i or, if that is -1, `otherwise` does."""
        answers = otherwise.copy()
        for step in self._in_order:
            for number, policy in enumerate(policies):
                if len(rows := step[acting[step] == number]):
                    answers[rows] = yield policy.ask(self.states(self.histories(answers, rows), rows))
        return answers
