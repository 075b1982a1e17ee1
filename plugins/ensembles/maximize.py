from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from redcomp.plugin import (
    Array,
    Finals,
    Guarantee,
    Kind,
    Prediction,
    Predictions,
    Problem,
    Range,
    Rounds,
    Stage,
    State,
    Want,
    hookimpl,
)
from redcomp.plugin.kit.labels import cast_like

from ._held_out import held_out, split
from ._metrics import METRICS, OF_POSITIVE
from ._offsets import tune_offsets

_LEAST, _LEAST_FROM_ONE = 1e-12, 1e-9  # nearer to 1, the difference is mostly rounding


@dataclass(frozen=True)
class Maximize(Stage):
    """Shift each class's log-probability, or else its score, as suits `metric` on `folds` held-out folds.

    For two classes that is a threshold. A shift is made only if its gain stands out from the noise, so small
    classes mostly move together, by their size. Scores are the shifted values. Probabilities are unchanged.

    Koyejo, Natarajan, Ravikumar and Dhillon (2014), Consistent binary classification with generalized
    performance metrics; Menon et al. (2021), Long-tail learning via logit adjustment.
    """

    metric: str = "f1_macro"
    folds: Annotated[int, Range(2)] = 3

    name, source, target, needs = "maximize", "any", "same", "scores"
    gives = ("scores", "probabilities")
    proposes_at = (3,)
    shares_seed = True

    def __post_init__(self) -> None:
        if not self.knows(self.metric):
            raise ValueError(f"it knows no metric {self.metric!r}; choose from {', '.join(sorted(METRICS))}")

    @classmethod
    def knows(cls, metric_name: str) -> bool:
        return metric_name in METRICS

    @classmethod
    def accepts(cls, kind: type[Kind]) -> bool:
        return kind.name in ("binary", "multiclass")

    @classmethod
    def propose_from(cls, kind: Kind, finals: Finals) -> list[str]:
        # The likeliest class is already the best for accuracy.
        if not cls.knows(finals.metric) or finals.metric in ("accuracy", "f1_micro", "micro_f1"):
            return []
        scoring = [each.pipeline for each in finals.finalists if each.answers.scores is not None]
        return [f"redcomp.maximize(metric={finals.metric}) -> {each}" for each in scoring[:3]]

    @hookimpl
    def transform_data(self, problem: Problem, kind: Kind, state: State, replay: bool) -> Rounds:
        if self.metric in OF_POSITIVE and problem.n_classes > 2:
            mend = f"for {problem.n_classes}, write {self.metric}_macro or {self.metric}_weighted"
            raise ValueError(f"maximize(metric={self.metric}) is for two classes; {mend}")
        model = yield problem.derive()
        if replay:
            return
        want: Want = "probabilities" if "probabilities" in model.offers else "scores"
        rng = problem.rng.spawn(1)[0]
        values = _values((yield from held_out(problem, split(problem, self.folds, rng), want)), want)
        table = np.column_stack([np.zeros(len(values)), values]) if values.ndim == 1 else values
        # The metrics take the last class for the positive one.
        order = np.arange(table.shape[1])[:: -1 if _is_first_positive(kind, problem) else 1]
        y = order[problem.y.astype(np.intp)]
        offsets = tune_offsets(table[:, order], y, problem.importance, METRICS[self.metric], rng)[order]
        state.update(want=want, offsets=np.diff(offsets) if values.ndim == 1 else offsets)

    @hookimpl
    def transform_prediction(self, predictions: Predictions, state: State, want: Want) -> Prediction:
        if want == "probabilities":
            return Prediction(probabilities=predictions.probabilities[:, 0])
        return Prediction(
            scores=_values(predictions.get(state["want"])[:, 0], state["want"]) + state["offsets"]
        )

    @hookimpl
    def guarantee(self) -> Guarantee:
        note = "shifted classes can overrule right answers from below"
        return Guarantee(mass=1, models=self.folds + 1, asked=1, note=note)


def _values(answers: Array, want: Want) -> Array:
    """What offsets are added to: scores, log-probabilities or, for yes or no, log-odds."""
    answers = answers.astype(np.float64)
    if want == "scores":
        return answers
    logs: Array = np.log(answers.clip(_LEAST))
    return logs - np.log((1 - answers).clip(_LEAST_FROM_ONE)) if answers.ndim == 1 else logs


def _is_first_positive(kind: Kind, problem: Problem) -> bool:
    """The problem has only the names of its classes, in which the class 1 may be 1.0 or True."""
    positive: Any = getattr(kind, "positive", None)
    if positive is None:
        return False
    names = cast_like([positive], np.array(problem.classes)).tolist()
    if isinstance(positive, int | float) and not {*names} & {*problem.classes}:
        names = [str(cast(positive)) for cast in (int, float, bool) if cast(positive) == positive]
    return problem.classes[0] in names
