"""Columns that are plainly broken: some sort of cell has become far commoner than training had it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from ...plugin import Array
from ..preparation.categories import are_most_unseen
from ..preparation.gauges import ABOVE, BELOW, GAP, LARGE, NEGATIVE, POSITIVE, SMALL, ZERO, Counts
from ..preparation.summary import Summary

_CHANCE = 1e-6  # of a false alarm on independent rows, over all columns
_RISE = 0.5  # in the share of such cells
_COMMON = 0.9  # a column that had more of them may well have nothing else
_SORTED_ROWS = 1000
_FEWEST_GAPS, _FEWEST = 5, 10
_LONGEST_RUN = 20  # neighbouring rows are often of one customer, one day or one rare class
_MOST_DESCRIBED, _MOST_NAMED, _LONGEST_LEVEL = 5, 30, 30
_MEASURES = {"vector": "has norms", "text": "has lengths"}


def faults(summary: Summary, now: Counts, *, beside_notes: bool = False) -> dict[str, str]:
    """What is wrong with each broken column, in words that follow its name.

    Preparing the rows notes a column whose cells are mostly unseen; `beside_notes` leaves that out.
    """
    n_tests = (len(now.events) + 1) * len(summary.types) + sum(map(len, now.levels))
    test = _Test(np.log(max(n_tests, 1) / _CHANCE), now.step)
    found = dict(_of_values(summary, now, test))
    for name, levels, then, tally in zip(
        summary.schema.categories, summary.levels, summary.counts.levels, now.levels, strict=True
    ):
        is_noted = beside_notes and are_most_unseen(tally[-2], now.n_rows, len(levels))
        if not is_noted and (fault := _of_categories(test, levels, then, tally)):
            found[name] = fault
    return {name: found[name] for name in summary.schema.order if name in found} | found


def note(found: dict[str, str]) -> str:
    parts = [f"{name!r} {fault}" for name, fault in list(found.items())[:_MOST_DESCRIBED]]
    if others := list(found)[_MOST_DESCRIBED:_MOST_NAMED]:
        more = f" and {len(found) - _MOST_NAMED:,} more" if len(found) > _MOST_NAMED else ""
        parts.append(f"also {', '.join(map(repr, others))}{more}")
    subject = "a column looks" if len(found) == 1 else f"{len(found):,} columns look"
    return f"{subject} broken: {'; '.join(parts)}"


def percent(share: float) -> str:
    """It rounds to neither none nor all."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value + 0.0:.4g}"


def shortened(level: str) -> str:
    return level if len(level) <= _LONGEST_LEVEL else level[: _LONGEST_LEVEL - 3] + "..."


class _Test:
    def __init__(self, needed: float, step: int) -> None:
        self._needed, self._step = needed, step

    def __call__(self, hits: Any, n: Any, before: Any, m: Any, n_trained: int, fewest: int) -> Any:
        """Whether `hits` of `n` cells are plainly more than `before` of `m`, in `n_trained` rows."""
        share, usual = hits / np.maximum(n, 1), before / np.maximum(m, 1)
        is_large = (share >= usual + _RISE) | ((hits == n) & (usual <= _COMMON))
        # A part of a sorted file may hold all such cells of the file.
        is_many = hits >= np.where(before, _LONGEST_RUN, fewest) * self._step
        is_many &= hits > before * min(2, _SORTED_ROWS / n_trained)
        # Chernoff's bound, against a share that allows for training's own luck.
        highest = np.minimum((before + 2 * np.sqrt(before * (1 - usual)) + 3) / np.maximum(m, 1), 1)
        divergence = special.rel_entr(share, highest) + special.rel_entr(1 - share, 1 - highest)
        is_sure = (share > highest) & (divergence > self._needed * self._step / np.maximum(n, 1))
        return is_large & is_many & is_sure


def _of_values(summary: Summary, now: Counts, test: _Test) -> Iterator[tuple[str, str]]:
    then, types = summary.counts, list(summary.types.values())
    n, m = (each.n_rows - each.events[GAP] for each in (now, then))
    is_empty = test(now.events[GAP], now.n_rows, then.events[GAP], then.n_rows, then.n_rows, _FEWEST_GAPS)
    is_zero = test(now.events[ZERO], n, then.events[ZERO], m, then.n_rows, _FEWEST)
    is_stuck = (now.least == now.greatest) & (now.least != 0)
    # The marks bound how often training had this value. A new one is held to the commonest that it had.
    at_marks = np.count_nonzero(summary.marks == now.least, axis=0)
    is_within = (then.least <= now.least) & (now.least <= then.greatest)
    tied = np.minimum(summary.tied, np.where(is_within, m * (at_marks + 1) / (len(summary.marks) - 1), m))
    is_stuck &= test(n, n, tied, m, then.n_rows, _LONGEST_RUN) & ~summary.rises
    others, others_then = (each.events[NEGATIVE] + each.events[POSITIVE] for each in (now, then))
    is_lower, is_higher = (
        test(now.events[sorts], others, then.events[sorts], others_then, then.n_rows, _FEWEST).any(axis=0)
        for sorts in ([NEGATIVE, BELOW, SMALL], [POSITIVE, ABOVE, LARGE])
    )
    is_moved = is_lower | (is_higher & ~summary.rises)
    names = summary.names
    for j in np.flatnonzero(is_empty | is_zero | is_stuck | is_moved).tolist():
        if is_empty[j]:
            yield names[j], _share("empty", now.events[GAP, j], now.n_rows, then.events[GAP, j], then.n_rows)
        elif types[j] in ("date", "time"):  # a batch is often of one day, and a later one
            continue
        elif is_zero[j]:
            yield names[j], _share("0", now.events[ZERO, j], n[j], then.events[ZERO, j], m[j])
        else:
            yield (
                names[j],
                f"{_MEASURES.get(types[j], 'is')} {_range(now, j)} ({_range(then, j)} in training)",
            )


def _of_categories(test: _Test, levels: Array, then: Array, now: Array) -> str | None:
    n_rows, n_trained = now.sum(), then.sum()
    n, m = n_rows - now[-1], n_trained - then[-1]
    if test(now[-1], n_rows, then[-1], n_trained, n_trained, _FEWEST_GAPS):
        return _share("empty", now[-1], n_rows, then[-1], n_trained)
    # New values are about as common as those that training had just once (Good and Turing).
    if test(now[-2], n, np.count_nonzero(then[:-2] == 1), m, n_trained, _FEWEST):
        return f"has values that training never saw in {percent(now[-2] / n)} of its filled cells"
    j = int(now[:-2].argmax())
    if test(now[j], n, then[j], m, n_trained, _LONGEST_RUN):
        return _share(repr(shortened(levels[j])), now[j], n, then[j], m)
    return None


def _share(what: str, hits: int, n: int, before: int, m: int) -> str:
    return f"is {what} in {percent(hits / n)} of cells ({percent(before / m)} in training)"


def _range(counts: Counts, j: int) -> str:
    least, greatest = counts.least[j], counts.greatest[j]
    return f"always {amount(least)}" if least == greatest else f"from {amount(least)} to {amount(greatest)}"
