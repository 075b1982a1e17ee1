from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from redcomp.plugin import (
    Finals,
    Guarantee,
    Kind,
    Models,
    Prediction,
    Predictions,
    Problem,
    Range,
    Stage,
    Want,
    hookimpl,
)

from .._shared import softmax
from .._slopes import best_slope, logits


@dataclass(frozen=True)
class Temper(Stage):
    """Give as probabilities the softmax of `slope` times the log-probabilities below, or else its scores.

    A slope above 1 sharpens them, and one below 1 softens them. Labels and scores stay as they are.

    Guo, Pleiss, Sun and Weinberger (2017), On calibration of modern neural networks.
    """

    slope: Annotated[float, Range(0, strict=True)] = 1.0

    name, source, target, needs = "temper", "any", "same", "scores"
    gives = ("scores", "probabilities")
    proposes_at = (0, 2)  # over the members, and then over their committee
    shares_seed = True

    @classmethod
    def accepts(cls, kind: type[Kind]) -> bool:
        return kind.name in ("binary", "multiclass")

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        # Not through `makes`, or errors would advise it in place of probabilities that are fitted.
        return super().offers(below) | {"probabilities"}

    @classmethod
    def propose_from(cls, kind: Kind, finals: Finals) -> Iterator[str]:
        committees = [each for each in finals.finalists if each.is_committee]
        for each in committees or finals.finalists:
            if each.answers.scores is None:
                continue
            slope = best_slope(logits(each.answers, finals.problem.n_classes), finals.problem)
            if each.answers.probabilities is None or not 0.9 < slope < 1.1:
                yield f"redcomp.temper(slope={slope:.2g}) -> {each.pipeline}"

    @hookimpl
    def transform_data(self, problem: Problem) -> Problem:
        return problem.derive()

    @hookimpl
    def transform_prediction(self, predictions: Predictions, models: Models, want: Want) -> Prediction:
        from scipy.special import expit, logit

        if want != "probabilities":
            scores = predictions.scores[:, 0] if want == "scores" else None
            return Prediction(predictions.labels[:, 0], scores)
        if "probabilities" in models[0].offers:
            p = predictions.probabilities[:, 0].astype(np.float64).clip(0, 1)
            with np.errstate(divide="ignore"):
                z = logit(p) if p.ndim == 1 else np.log(p)
        else:
            z = predictions.scores[:, 0].astype(np.float64)
        return Prediction(probabilities=expit(self.slope * z) if z.ndim == 1 else softmax(z, self.slope))

    @hookimpl
    def guarantee(self) -> Guarantee:
        return Guarantee.linear(1, consistent=True, mass=1, models=1, relays=True)
