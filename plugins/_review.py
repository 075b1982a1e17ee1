"""What a report says and shows of answers that are classes."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from redcomp.plugin import Array, Evaluation, Picture, Prediction, State
from redcomp.plugin.kit import pictures
from redcomp.plugin.kit.labels import as_labels, class_names, codes

from ._shared import Metadata

_CLASSES_NAMED, _BINS, _ROWS_IN_A_BIN = 12, 10, 20


class ClassReview(Evaluation):
    """It checks the chances of the likeliest class. It goes first among the bases."""

    def review(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> Iterable[str | Picture]:
        return review_classes(y, predicted, encoding["classes"], weight)


def review_classes(
    y: Any, predicted: Prediction, classes: Array, weight: Array | None, positive: int | None = None
) -> Iterator[str | Picture]:
    """The chances that are checked are those of the class `positive`, or else of the likeliest."""
    truth, names = codes(as_labels(y), classes), class_names(classes)
    weight = np.ones(len(truth)) if weight is None else weight
    counts = np.bincount(truth + 1, minlength=len(names) + 1)
    shown = np.argsort(-counts[1:], kind="stable")[:_CLASSES_NAMED]
    parts = [f"{names[c]}: {counts[c + 1]:,} ({counts[c + 1] / len(truth):.1%})" for c in shown]
    parts += [f"and {len(names) - len(shown):,} rarer classes"] * (len(names) > len(shown))
    parts += [f"{counts[0]:,} of classes that training never saw"] * bool(counts[0])
    yield f"Rows by class. {'; '.join(parts)}."
    confusion = pictures.grid(
        "Rows by true and predicted class",
        names,
        truth[truth >= 0],
        codes(predicted.labels, classes)[truth >= 0],
        weight[truth >= 0],
        "true",
    )
    remarks = ["Each row counts by its weight."] * bool((weight != 1).any())
    remarks += ["Rows of classes that training never saw are left out."] * bool(counts[0])
    yield confusion._replace(caption=" ".join([confusion.caption, *remarks]).strip())
    if (chances := predicted.probabilities) is None or len(classes) < 2:
        yield "This pipeline gives no probabilities, so there is no calibration to check."
        return
    is_true = truth[:, None] == np.arange(len(classes))
    counted = slice(None) if positive is None else [positive]
    brier, blind = (
        float(np.average(((said - is_true)[:, counted] ** 2).sum(axis=1), weights=weight))
        for said in (chances, np.average(is_true, axis=0, weights=weight))
    )
    at = np.arange(len(truth)), chances.argmax(axis=1) if positive is None else positive
    what = "the likeliest class" if positive is None else names[positive]
    yield Picture(
        "curve",
        "Calibration",
        _reliability(chances[at], is_true[at], weight),
        x_title=f"predicted chance of {what}",
        y_title="share that proved so",
        caption=f"Brier score {brier:.4g}, where giving every row the classes' shares scores {blind:.4g}; "
        "lower is better. True chances lie on the diagonal. Each point stands for about as many rows.",
    )


def _reliability(chances: Array, happened: Array, weight: Array) -> Array:
    n_bins = min(_BINS, max(2, len(chances) // _ROWS_IN_A_BIN))
    bins = np.searchsorted(np.quantile(chances, np.arange(1, n_bins) / n_bins), chances)
    totals, *sums = (np.bincount(bins, weight * values) for values in (1, chances, happened))
    return np.column_stack(sums)[totals > 0] / totals[totals > 0, None]
