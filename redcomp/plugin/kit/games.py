"""The game between two classes, which cost-sensitive reductions are built from."""

import numpy as np

from .. import Array, Problem


def game(problem: Problem, left_cost: Array, right_cost: Array, name: str, stake: float = 1) -> Problem:
    """The binary problem: is the right side cheaper? Each side has a cost for every row.

    A mistake costs `stake` times the difference, and equal costs give no row.
    """
    rows = np.flatnonzero(left_cost != right_cost)
    saving = left_cost[rows].astype(np.float64) - right_cost[rows]
    return problem.derive(rows=rows, y=saving > 0, cost=stake * np.abs(saving), name=name)
