"""How far each column has moved, beyond what the luck of two samples explains."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...plugin import Array
from ..columns import Columns
from ..preparation.gauges import GAP, Counts, quantiles, shares_under
from ..preparation.summary import MARKS, Summary
from .faults import faults

_CHANCE = 0.05  # that any column of an unchanged table gets a distance above 0
_SHIFTED = 0.1
_MOST_NOISE = 0.25  # with more, to find nothing says little
_LEVELS_APART, _LEVELS_SHOWN = 20, 3
_TYPICAL = {"low": 1, "median": 10, "high": 19}  # places among the marks
VERDICTS = ("broken", "shifted", "slight", "later", "unclear", "same")


class Side(NamedTuple):
    gaps: float
    typical: dict[str, Any]
    """The 5th, 50th and 95th percentiles, or the commonest categories' shares."""


class Change(NamedTuple):
    column: str
    type: str
    then: Side
    now: Side
    distance: float
    """From 0 to 1, with `noise` taken off."""
    noise: float
    verdict: str
    fault: str | None


class _Found(NamedTuple):
    column: str
    type: str
    then: Side
    now: Side
    distance: float
    """Between the cells that are filled. So is the noise, which is what it would be on average."""
    noise: float
    sizes: tuple[int, int, int, int]
    """The rows then and now, and the filled cells then and now."""
    is_later: bool = False


def changes(summary: Summary, counts: Counts, sample: Columns) -> list[Change]:
    """The worst first. `counts` are of all the new rows, and `sample` is drawn from them."""
    broken, found = faults(summary, counts), [*_of_values(summary, counts, sample)]
    found += _of_categories(summary, counts)
    changed = []
    for each in found:
        # Hoeffding's bound for the gaps, Smirnov's for numbers and McDiarmid's for categories have one form.
        for_gaps, for_values = (
            np.sqrt(np.log(4 * len(found) / _CHANCE) / 2 * (1 / m + 1 / n)) if m and n else 1.0
            for m, n in (each.sizes[:2], each.sizes[2:])
        )
        gaps, noise = abs(each.now.gaps - each.then.gaps), each.noise + for_values
        distance, noise = max((gaps - for_gaps, for_gaps), (each.distance - noise, noise))
        verdict = "shifted" if distance >= _SHIFTED else "slight" if distance > 0 else "same"
        if each.is_later and distance > 0 and gaps <= for_gaps:
            verdict = "later"
        elif verdict == "same" and for_gaps > _MOST_NOISE:
            verdict = "unclear"
        fault = broken.get(each.column)
        measured = max(0.0, float(distance)), min(1.0, float(noise))
        changed.append(Change(*each[:4], *measured, "broken" if fault else verdict, fault))
    place = {name: j for j, name in enumerate(summary.schema.order)}
    return sorted(changed, key=lambda c: (VERDICTS.index(c.verdict), -c.distance, place.get(c.column, 0)))


def _of_values(summary: Summary, now: Counts, sample: Columns) -> Iterator[_Found]:
    then, values = summary.counts, summary.values(sample)
    marks, n_known = quantiles(values, MARKS), np.count_nonzero(~np.isnan(values), axis=1)
    distances = np.abs(shares_under(values, summary.marks) - summary.under).max(axis=(0, 1))
    for j, (name, sort) in enumerate(summary.types.items()):
        old, new = (
            Side(float(counts.events[GAP, j] / counts.n_rows), _typical(own[:, j], sort))
            for counts, own in ((then, summary.marks), (now, marks))
        )
        sizes = then.n_rows, now.n_rows, then.n_rows - then.events[GAP, j], n_known[j]
        middle = _TYPICAL["median"]
        is_later = (sort == "date" or summary.rises[j]) and marks[middle, j] > summary.marks[middle, j]
        yield _Found(name, sort, old, new, distances[j], 0, sizes, is_later)


def _typical(marks: Array, sort: str) -> dict[str, Any]:
    def plain(value: float) -> Any:
        if sort not in ("date", "time"):
            return float(value)
        day, _, clock = str(np.datetime64(round(value * 86_400), "s")).partition("T")
        return day if sort == "date" else clock

    return {} if np.isnan(marks[0]) else {name: plain(marks[at]) for name, at in _TYPICAL.items()}


def _of_categories(summary: Summary, counts: Counts) -> Iterator[_Found]:
    for name, levels, then, now in zip(
        summary.schema.categories, summary.levels, summary.counts.levels, counts.levels, strict=True
    ):
        m, n = then[:-1].sum(), now[:-1].sum()
        # Rare levels are pooled, with the unseen ones, or their noise would hide everything.
        apart = np.argsort(-then[:-2], kind="stable")[:_LEVELS_APART]
        old, new = (np.append(c[apart], k - c[apart].sum()) / max(k, 1) for c, k in ((then, m), (now, n)))
        pooled = (m * old + n * new) / max(m + n, 1)
        noise = np.sqrt(pooled * (1 - pooled) * (1 / max(m, 1) + 1 / max(n, 1))).sum() / 2
        sides = _side(levels, then), _side(levels, now)
        yield _Found(
            name, "category", *sides, np.abs(old - new).sum() / 2, noise, (then.sum(), now.sum(), m, n)
        )


def _side(levels: Array, counts: Array) -> Side:
    names, filled = np.append(levels, "(unseen)"), counts[:-1]
    commonest = [j for j in np.argsort(-filled, kind="stable")[:_LEVELS_SHOWN] if filled[j]]
    return Side(
        float(counts[-1] / counts.sum()), {names[j]: float(filled[j] / filled.sum()) for j in commonest}
    )
