from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from redcomp.plugin import Array, Picture, Prediction, Predictions, Problem, Stage, State, Survey, Want
from redcomp.plugin.kit import pictures
from redcomp.plugin.kit.classification import Classification
from redcomp.plugin.kit.labels import as_labels, cast_like, check_alike, codes
from redcomp.plugin.kit.scores import count_votes

from .._shared import Metadata, Share

_USUAL_COST = 0.2


@dataclass(frozen=True)
class Abstain(Classification):
    """One of several classes, or a pass.

    With `cost`, a pass costs that share of a wrong answer; with neither parameter, 0.2. With `risk`, it
    answers as many rows as it can while, with that `confidence`, at most this share of the answers are wrong.
    A pass is None, or `answer`. Inside the stack `y` is as in multiclass, and the label k is a pass.
    """

    cost: Share | None = None
    risk: Share | None = None
    confidence: Share = 0.95
    answer: Any = None

    name = "abstain"
    defaults = ("chow", "selective", "reject_class")
    losses = ("loss", "error_among_answers")
    is_outermost = True

    def __post_init__(self) -> None:
        if self.cost is not None and self.risk is not None:
            raise ValueError("cost and risk are two ways to say when to pass; keep one of the two")
        if self.risk is None and self.confidence != Abstain.confidence:
            raise ValueError("confidence is that of a risk; add risk=, or remove confidence")

    @property
    def pass_cost(self) -> float:
        """Under a risk, answering pays where mistakes are rarer than that."""
        return self.cost or self.risk or _USUAL_COST

    @property
    def calibrates(self) -> bool:
        return self.risk is not None

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        encoding = super().learn_encoding(y, weight)
        classes = encoding["classes"]
        if self.answer is not None and codes(cast_like([self.answer], classes), classes)[0] >= 0:
            raise ValueError(f"answer={self.answer!r} is one of the classes; give a pass another name")
        return encoding

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        if want != "labels":
            return super().decode(values, want, encoding)
        trained = encoding["classes"][encoding["trained"]]
        is_alike = np.array(self.answer).dtype.kind == trained.dtype.kind
        answers = np.array([*trained.tolist(), self.answer], None if is_alike else object)
        return answers.view(type(trained))[values]

    def update_tags(self, tags: Any) -> None:
        tags.target_tags.required = True

    def constant(self, problem: Problem) -> Prediction:
        best = super().constant(problem)
        if 1 - best.probabilities.max() > self.pass_cost:
            best.labels = np.array([problem.n_classes])
        return best

    def combine(self, predictions: Predictions, want: Want, n_classes: int) -> Prediction:
        if want != "labels":
            return Prediction(**{want: np.average(predictions.get(want), 1, predictions.weights)})
        return Prediction(count_votes(predictions.labels, n_classes + 1, predictions.weights).argmax(axis=1))

    @property
    def loss_name(self) -> str:
        return "loss with passes"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        return np.where(
            prediction.labels == problem.n_classes, self.pass_cost, prediction.labels != problem.y
        )

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        labels, classes = as_labels(y), encoding["classes"]
        check_alike(labels, classes, "y")
        chosen = codes(predicted.labels, classes)
        answered = float(np.average(chosen >= 0, weights=weight))
        wrong = float(np.average((chosen >= 0) & (chosen != codes(labels, classes)), weights=weight))
        shares = {"answered": answered, "error_among_answers": wrong / answered if answered else 0.0}
        return shares if self.risk else {"loss": wrong + self.pass_cost * (1 - answered)} | shares

    def search_losses(self, problem: Problem, answers: Prediction, metric: str) -> Array | None:
        if metric == "answered":
            return np.asarray(answers.labels == problem.n_classes, np.float64)
        return self.row_losses(problem, answers) if metric == "loss" else None

    def contenders_for(self, survey: Survey) -> list[str]:
        scored = survey.contenders_of("multiclass", "scores")
        if self.risk:
            return [f"selective -> {line}" for line in scored]
        with_chances = survey.contenders_of("multiclass", "probabilities")
        lines = [
            f"{'chow' if line in with_chances else 'selective'} -> {line}"
            for line in survey.contenders_of("multiclass")
            if line in with_chances or line in scored
        ]
        return [*lines, *(f"reject_class -> {line}" for line in survey.contenders_of("costsensitive")[:2])]

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        scores, answered = ask("scores"), ask("labels") < problem.n_classes
        order = np.lexsort((-confidence_of(scores), ~answered))
        weight = problem.importance[order]
        wrong, taken = np.cumsum(weight * (scores.argmax(axis=1) != problem.y)[order]), np.cumsum(weight)
        points = np.column_stack([taken / taken[-1], wrong / np.maximum(taken, taken[taken > 0][0])])
        return pictures.curve("Error among answers, the surest first", points, "share answered", "error")


class ByCost(Stage):
    """The base of a stage that passes where that is cheapest, and so can promise no risk."""

    streams = takes_late_classes = True

    @classmethod
    def refuses(cls, kind: Abstain) -> str | None:  # type: ignore[override]
        return "needs abstain(cost=...); for a risk, use selective" if kind.risk else None


def confidence_of(scores: Array) -> Array:
    """By how much the best class leads the next."""
    ranked = np.sort(scores, axis=1)
    leads: Array = ranked[:, -1] - ranked[:, -min(2, scores.shape[1])]
    return leads
