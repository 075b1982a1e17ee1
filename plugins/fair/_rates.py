"""How often each group is told yes, and whether new rows show more of a gap than chance explains."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from redcomp.plugin import Array, Problem

from .._shared import ratio

# A row for each event, and a column for each label: is a row with that label in the event?
EVENTS = {
    "demographic_parity": np.array([[1, 1]]),
    "equalized_odds": np.array([[1, 0], [0, 1]]),
    "equal_opportunity": np.array([[0, 1]]),
}
_MADE_UP_ROWS = 2  # of each answer, so that a few rows that agree do not pass for certainty
_Z_95 = 1.96


@dataclass(frozen=True)
class Cells:
    """Rows by group and event. Its tables have a row for each group and a column for each event."""

    y: Array
    weight: Array
    n_groups: int
    events: Array

    @classmethod
    def of(cls, problem: Problem, constraint: str) -> Self:
        return cls(problem.y, problem.importance, len(problem.details), EVENTS[constraint])

    def totals(self, values: Array) -> Array:
        """A row of a group that training never saw is in no cell."""
        label, group = self.y.T
        by_label = np.bincount(2 * (group + 1) + label, values, 2 * (self.n_groups + 1)).reshape(-1, 2)
        return np.asarray(by_label[1:] @ self.events.T)

    @property
    def masses(self) -> Array:
        return self.totals(self.weight)

    def gaps(self, yes: Array) -> Array:
        """E[yes | group, event] − E[yes | event], or 0 for a cell with no rows."""
        said, masses = self.totals(self.weight * yes), self.masses
        return np.where(masses > 0, ratio(said, masses) - ratio(said.sum(axis=0), masses.sum(axis=0)), 0)

    def rates(self, yes: Array) -> "Rates":
        masses, squares = self.masses, self.totals(self.weight**2)
        said, said_squared = self.totals(self.weight * yes), self.totals(self.weight * yes * yes)

        def summary(masses: Array, squares: Array, said: Array, said_squared: Array) -> tuple[Array, ...]:
            # Kish's effective number of rows: a row of weight 2 tells less than two rows would.
            size, mean = ratio(masses**2, squares), ratio(said, masses)
            padded = size + 2 * _MADE_UP_ROWS
            first, second = ((size * m + _MADE_UP_ROWS) / padded for m in (mean, ratio(said_squared, masses)))
            return size, mean, second - first**2

        sums = masses, squares, said, said_squared
        size, mean, variance = summary(*sums)
        rest_size, rest_mean, rest_variance = summary(*(each.sum(axis=0) - each for each in sums))
        share = ratio(masses, masses.sum(axis=0))
        # The gap is (1 − share)·(mean − rest_mean), and all three vary from sample to sample.
        noise = (1 - share) ** 2 * (ratio(variance, size) + ratio(rest_variance, rest_size))
        noise += ratio((mean - rest_mean) ** 2 * share * (1 - share), size + rest_size)
        return Rates(mean, self.gaps(yes), size, np.where((size > 0) & (rest_size > 0), noise, 0))


class Rates(NamedTuple):
    """Tables of the rate of yes, its gap, the effective number of rows, and the gap's sampling variance."""

    rate: Array
    gap: Array
    size: Array
    noise: Array

    def chances(self, allowed: float, training_size: Array, training_noise: Array) -> Array:
        """Of each gap here, had it been within `allowed` on training rows from the same source.

        They are multiplied by the number of one-sided tests, so the least is a p-value for the whole table.
        """
        from scipy.special import ndtr

        is_tested = (self.noise > 0) & (training_noise > 0)
        # A model's answers vary less on the rows that it was fitted to, so these rows have a say too.
        noise = self.noise + np.maximum(training_noise, ratio(self.noise * self.size, training_size))
        tail = ndtr(ratio(allowed - np.abs(self.gap), np.sqrt(noise)))
        # Where an event has just two groups, both gaps measure one difference.
        n_gaps = is_tested.sum() - ((is_tested.sum(axis=0) == 2) & ((self.size > 0).sum(axis=0) == 2)).sum()
        return np.where(is_tested, np.minimum(1, 2 * n_gaps * tail), 1.0)

    def written(self, cell: tuple[int, int]) -> str:
        """The rate with Wilson's 95% interval."""
        rate, pull = self.rate[cell], _Z_95**2 / self.size[cell]
        middle, reach = rate + pull / 2, np.sqrt(max(0, pull * rate * (1 - rate)) + pull**2 / 4)
        return (
            f"{rate:.1%} ({max(0, middle - reach) / (1 + pull):.1%} to {(middle + reach) / (1 + pull):.1%})"
        )


def cell_name(problem: Problem, constraint: str, cell: tuple[int, int]) -> str:
    group, labels = problem.details[cell[0]], EVENTS[constraint][cell[1]]
    return f"group {group}" + ("" if labels.all() else f" with label {problem.classes[labels.argmax()]}")


def cells_where(mask: Array) -> list[tuple[int, int]]:
    """Event by event, so that rates which should be alike stand together."""
    return [(group, event) for event, group in np.argwhere(mask.T).tolist()]
