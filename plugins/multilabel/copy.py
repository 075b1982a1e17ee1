from dataclasses import dataclass
from typing import Annotated, Literal

from redcomp.plugin import (
    Array,
    Guarantee,
    Number,
    Prediction,
    Predictions,
    Problem,
    Range,
    Rounds,
    Stage,
    State,
    hookimpl,
)

from ._thresholding import Metric, tune_thresholds


@dataclass(frozen=True)
class Copy(Stage):
    """One multiclass problem, with a copy of each row for each of its labels.

    Every label that scores above a threshold is assigned. The threshold is chosen for `metric` on held-out
    rows of `folds` folds, and `using` says whether it cuts the classes' scores or their probabilities.

    Tsoumakas and Katakis (2007), Multi-label classification: an overview.
    """

    metric: Metric = "micro_f1"
    folds: Annotated[int, Range(2)] = 5
    using: Literal["scores", "probabilities"] = "scores"

    name, source, target = "copy", "multilabel", "multiclass"

    @property
    def needs(self) -> str:
        return self.using

    @hookimpl
    def transform_data(self, problem: Problem, state: State, replay: bool) -> Rounds:
        yield _copies(problem)
        if not replay:
            # Rows are split before they are copied, or a held-out row would be trained on too.
            state["threshold"] = yield from tune_thresholds(
                problem, self.folds, self.metric, _copies, self.using
            )

    @hookimpl
    def transform_prediction(self, predictions: Predictions, state: State) -> Prediction:
        return Prediction(scores=predictions.get(self.using)[:, 0] - state["threshold"])

    @hookimpl
    def guarantee(self, k: Number) -> Guarantee:
        note = "a row's labels share its probability, so no one threshold suits sets of all sizes"
        return Guarantee(consistent=False, mass=k, models=self.folds + 1, asked=1, note=note)


def _copies(problem: Problem, rows: Array | None = None, keep: bool = True) -> Problem:
    part = problem if rows is None else problem.derive(rows=rows)
    copied, labels = part.y.nonzero()
    return part.derive(rows=copied, y=labels.astype(int), name="label", keep=keep)
