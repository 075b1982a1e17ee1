"""How good an order is, over all pairs within groups, without listing the pairs."""

import numpy as np

from redcomp.plugin import Array

from .._shared import ratio


def runs(*keys: Array) -> tuple[Array, Array]:
    """For sorted rows, where each row's run of equal keys starts, and where it stops."""
    is_first = np.arange(len(keys[0])) == 0
    for key in keys:
        is_first[1:] |= key[1:] != key[:-1]
    edges, run = np.append(np.flatnonzero(is_first), len(is_first)), np.cumsum(is_first)
    return edges[run - 1], edges[run]


def pair_masses(y: Array, groups: Array, weight: Array) -> Array:
    """Each row's half of the weighted gaps in relevance between it and the others of its group."""
    return np.maximum(_agreement(y, y, groups, weight), 0)


def misordered(y: Array, scores: Array, groups: Array, weight: Array) -> Array:
    """The part of each row's mass that lies in pairs the wrong way round. A tie counts half."""
    mass = pair_masses(y, groups, weight)
    return np.asarray(np.clip((mass - _agreement(y, scores, groups, weight)) / 2, 0, mass))


def _agreement(y: Array, scores: Array, groups: Array, weight: Array) -> Array:
    """wᵢ/2 · Σⱼ wⱼ (yᵢ - yⱼ) sign(sᵢ - sⱼ) over each row's group, from running totals in order of score."""
    order = np.lexsort((scores, groups))
    (start, stop), (tie_start, tie_stop) = runs(groups[order]), runs(groups[order], scores[order])
    y, weight = y[order] - y[order][start], weight[order]  # a group of one grade then gives exactly 0

    def below_less_above(values: Array) -> Array:
        total = np.append(0, np.cumsum(values))
        return np.asarray((total[tie_start] - total[start]) - (total[stop] - total[tie_stop]))

    result = np.empty(len(y))
    result[order] = weight * (y * below_less_above(weight) - below_less_above(weight * y)) / 2
    return result


def pairwise_accuracy(y: Array, scores: Array, groups: Array, weight: Array) -> float:
    """The share of pairs of unequal relevance that are in the right order, whatever their gap."""
    grade = np.unique(y, return_inverse=True)[1]
    wrong = total = 0.0
    # A pair counts once: at the highest bit in which its grades differ.
    for bit in range(int(grade.max()).bit_length()):
        alike, side = groups * len(y) + (grade >> (bit + 1)), (grade >> bit) & 1
        wrong += misordered(side, scores, alike, weight).sum()
        total += pair_masses(side, alike, weight).sum()
    return float(1 - wrong / total) if total else np.nan


def ndcg(y: Array, scores: Array, groups: Array, weight: Array, depth: int) -> float:
    """The mean over groups with something relevant, each counted by the mean weight of its rows."""
    sizes, top = np.bincount(groups), np.zeros(groups.max() + 1)
    np.maximum.at(top, groups, y)
    gain = np.exp2(y - top[groups]) - np.exp2(-top[groups])  # 2^y - 1, scaled so that it cannot overflow
    found, best = (_discounted(gain, key, groups, depth) for key in (scores, y))
    importance = (best > 0) * np.bincount(groups, weight) / np.maximum(sizes, 1)
    if not np.isfinite(scores[((importance > 0) & (sizes > 1))[groups]]).all():
        raise ValueError("the scores hold NaN or infinity, so they cannot be ranked")
    if not importance.any():
        return np.nan
    return float(np.average(ratio(found, best), weights=importance))


def _discounted(gain: Array, scores: Array, groups: Array, depth: int) -> Array:
    """Each group's gains, discounted by their places. Rows that tie share their places' discounts."""
    order = np.lexsort((-scores, groups))
    (start, _), (tie_start, tie_stop) = runs(groups[order]), runs(groups[order], scores[order])
    so_far = np.append(0, np.cumsum(1 / np.log2(np.arange(depth) + 2)))
    shared = so_far[np.minimum(tie_stop - start, depth)] - so_far[np.minimum(tie_start - start, depth)]
    return np.bincount(groups[order], gain[order] * shared / (tie_stop - tie_start))
