"""What each cut-off on a score would do: the areas under its curves, and its cost."""

from collections.abc import Iterator

import numpy as np

from redcomp.plugin import Array, Picture, Prediction
from redcomp.plugin.kit import pictures

from .._shared import ratio

_NO_RULE = "No single cut-off gives the model's answers on these rows."


def sweep(scores: Array, *amounts: Array) -> tuple[Array, ...]:
    """The distinct scores from the highest down, and each amount's sum over the rows that reach them."""
    order = np.argsort(-scores)
    ends = np.append(np.flatnonzero(scores[order][1:] != scores[order][:-1]), len(scores) - 1)
    return scores[order[ends]], *(each[order].cumsum()[ends] for each in amounts)


def areas(truth: Array, scores: Array, weight: Array) -> dict[str, float]:
    """As scikit-learn's, whose checks of their input would take most of a bootstrap's time."""
    if np.isnan(scores).any():
        raise ValueError("the scores hold NaN, so they cannot be ranked")
    _, hits, alarms = sweep(scores, weight * truth, weight * ~truth)
    if not (hits[-1] and alarms[-1]):
        return {"roc_auc": np.nan, "average_precision": float(hits[-1] > 0)}
    recall, said = np.append(0, hits / hits[-1]), hits + alarms
    return {
        "roc_auc": float(np.trapezoid(recall, np.append(0, alarms / alarms[-1]))),
        "average_precision": float(np.diff(recall) @ ratio(hits, said)),
    }


def review_cutoff(
    truth: Array, answers: Prediction, costs: Array, weight: Array, name: str
) -> Iterator[str | Picture]:
    """The answers are those for the class `name`. `costs` has each row's false alarm and miss."""
    said, chances = answers.labels, answers.probabilities
    values, scale = (answers.scores, "score") if chances is None else (chances, "probability")
    if values is None:
        yield "The pipeline gives only labels, so it has no cut-off."
        return
    rule, cutoff = _rule(said, values, scale, costs)
    yield f"The answer is {name} where its {scale} is above {rule}." if rule else _NO_RULE
    mistakes = weight * np.where(truth, costs[:, 1], costs[:, 0]) / weight.sum()
    cuts, spared, spent = sweep(values, mistakes * truth, mistakes * ~truth)
    curve, paid = spared[-1] - spared + spent, float(mistakes @ (said != truth))
    word, best = "error rate" if (costs == 1).all() else "mean cost", curve.argmin()
    at_best = (
        f"The best single cut-off, {cuts[best]:.3g}, has {curve[best]:.4g}, which flatters it, since it was "
        "picked on these rows."
        if curve[best] < min(spared[-1], spent[-1])
        else "No cut-off does better than both."
    )
    caption = (
        f"The {word} of the model's own answers{' (ringed)' * (cutoff is not None)} is {paid:.4g}. Never "
        f"answering {name} has {spared[-1]:.4g}, and always {spent[-1]:.4g}. {at_best}"
    )
    points = np.column_stack([cuts, curve])[::-1]
    line = pictures.curve("Cost against cut-off", points, f"answer {name} from this {scale} up", word)
    yield line._replace(form="line", mark=None if cutoff is None else (cutoff, paid), caption=caption)


def _rule(said: Array, values: Array, scale: str, costs: Array) -> tuple[str, float | None]:
    """How the answers follow from the values, as far as these rows show."""
    total = costs.sum(axis=1)
    even = costs[:, 0] / np.where(total, total, 1) if scale == "probability" else np.zeros(len(said))
    if ((said == (values > even)) | np.isclose(values, even) | (total == 0)).all():
        if np.ptp(even) < 1e-9:
            return f"the cut-off of {even[0]:.3g}", float(even[0])
        low, middle, high = np.quantile(even, [0, 0.5, 1])
        spread = f"from {low:.3g} to {high:.3g}, with a median of {middle:.3g}"
        return f"the row's own cut-off, fp / (fp + fn), which runs {spread}", None
    below, above = values[~said].max(initial=-np.inf), values[said].min(initial=np.inf)
    if not -np.inf < below < above < np.inf:
        return "", None
    return f"a cut-off that these rows put between {below:.3g} and {above:.3g}", float(above)
