"""From one answer for each unordered pair to a score for each place: about the share that it beats."""

from collections.abc import Callable

import numpy as np

from redcomp.plugin import Array, Model, Rounds
from redcomp.plugin.kit.scores import squash

from ._measures import runs
from ._sampler import PairSampler

_FEWEST_OPPONENTS = 32


def within_budget(size: Array, budget: int) -> Array:
    return np.asarray(size * (size - 1) // 2 <= budget)


def degree(sampler: PairSampler, model: Model, budget: int) -> Rounds:
    """The share of wins, with ties broken by the mean score. Twins draw.

    Past the budget all rows meet the same random panel, the first places of the group: a shared sample keeps
    luck out of the comparison between two rows.
    """
    size, n = sampler.size, len(sampler.rows)
    sample = np.minimum(size, np.maximum(budget // size, _FEWEST_OPPONENTS))
    panel = np.where(within_budget(size, budget), size, sample)
    on_panel = sampler.place_in_group < panel
    lead, margin = np.zeros((2, n))
    for pairs in sampler.pair_blocks(np.minimum(sampler.place_in_group, panel)):
        first, second = (side[sampler.twin[pairs[0]] != sampler.twin[pairs[1]]] for side in pairs)
        wins = (yield from sampler.ask(model, first, second)) - 0.5
        scores = yield from sampler.ask(model, first, second, "scores")
        for total, values in ((lead, wins), (margin, scores)):
            total += np.bincount(first, values * on_panel[second], n) - np.bincount(second, values, n)
    return 0.5 + (lead + squash(margin / panel) / 2) / panel


def quicksort(start: Array, twin: Array, priority: Array, beats: Callable[[Array, Array], Rounds]) -> Rounds:
    """Sort all groups together, a level at a time. A part's pivot is its place of least `priority`."""
    floor = start.copy()  # the lowest rank in each place's part, which also names the part
    waiting = np.argsort(priority, kind="stable")
    while len(waiting):
        waiting = waiting[np.argsort(floor[waiting], kind="stable")]
        pivot = waiting[runs(floor[waiting])[0]]
        moves = twin[waiting] != twin[pivot]
        asked, against = waiting[moves], pivot[moves]
        first_wins = yield from beats(np.minimum(asked, against), np.maximum(asked, against))
        side = np.zeros(len(waiting))
        side[moves] = np.where(first_wins == (asked < against), 1, -1)
        order = np.lexsort((side, floor[waiting]))
        waiting, part, side = waiting[order], floor[waiting[order]], side[order]
        floor[waiting] += runs(part, side)[0] - runs(part)[0]
        waiting = waiting[side != 0]
    first, stop = runs(start)
    return (floor - start + 0.5) / (stop - first)
