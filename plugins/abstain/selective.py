import warnings
from dataclasses import dataclass

import numpy as np

from redcomp.plugin import (
    Array,
    Finding,
    Guarantee,
    Models,
    Prediction,
    Predictions,
    Problem,
    Rounds,
    Stage,
    State,
    Want,
    hookimpl,
)
from redcomp.plugin.kit.calibration import EXCHANGEABLE, ROUNDING, richest, set_aside

from .._shared import Share
from ._risk import best_evidence, fewest_to_show, most_to_answer, risk_finding
from .kind import Abstain, confidence_of


@dataclass(frozen=True)
class Selective(Stage):
    """Answer where the best class leads the next by enough, as the `calibration` share of the rows shows.

    Under a risk it is the least lead that is shown to keep it; under a cost, the one with the least loss.

    Geifman and El-Yaniv (2017), Selective classification for deep neural networks; Angelopoulos and others
    (2021), Learn then test.
    """

    calibration: Share = 0.3

    name, source, target, needs = "selective", "abstain", "multiclass", "scores"
    gives = ("scores", "probabilities")

    @hookimpl
    def transform_data(self, problem: Problem, kind: Abstain, state: State, replay: bool) -> Rounds:
        if replay:
            return (yield problem.derive())
        fewest = fewest_to_show(kind.risk, 1 - kind.confidence) if kind.risk else 1
        purpose = f"risk={kind.risk} with confidence={kind.confidence}" if kind.risk else self.name
        training, held = set_aside(problem, self.calibration, fewest, purpose)
        model = yield training
        leads = confidence_of((yield model.ask(held, richest(model))))
        order = np.argsort(-leads, kind="stable")
        leads, is_wrong = leads[order], ((yield model.ask(held)) != held.y)[order]
        if kind.risk is None:
            count = _cheapest(leads, held.importance[order] * (is_wrong - kind.pass_cost))
        elif not (count := most_to_answer(leads, is_wrong, kind.risk, 1 - kind.confidence)):
            warnings.warn(
                f"it will pass on every row, since {held.n_rows:,} calibration rows cannot show {purpose}: "
                f"{best_evidence(is_wrong, kind.risk)}; allow more risk, add rows or choose a better learner",
                stacklevel=2,
            )
        ends = np.concatenate([[np.inf], leads, [-np.inf]])
        state.update(least_lead=float(ends[count : count + 2].mean()), n_answered=count)

    @hookimpl
    def transform_prediction(
        self, predictions: Predictions, models: Models, problem: Problem, state: State, want: Want
    ) -> Prediction:
        values = predictions.get(richest(models[0]))[:, 0]
        is_sure = confidence_of(values) > state["least_lead"] + ROUNDING
        labels = np.where(is_sure, predictions.labels[:, 0], problem.n_classes)
        return Prediction(labels, values, values if want == "probabilities" else None)

    @hookimpl
    def guarantee(self, kind: Abstain) -> Guarantee:
        if kind.risk is None:
            return Guarantee(mass=1, models=1, note="its threshold is the best on the calibration rows")
        promise = (
            f"with confidence {kind.confidence}, at most {kind.risk} of its answers are wrong, {EXCHANGEABLE}"
        )
        return Guarantee(mass=1, models=1, promise=promise)

    @hookimpl
    def test_promise(
        self, problem: Problem, predictions: Predictions, kind: Abstain, state: State
    ) -> Finding | None:
        if kind.risk is None:
            return None
        answered = predictions.labels < problem.n_classes
        n_wrong = int((answered & (predictions.labels != problem.y)).sum())
        return risk_finding(n_wrong, int(answered.sum()), state["n_answered"], kind.risk, 1 - kind.confidence)


def _cheapest(leads: Array, extra_costs: Array) -> int:
    """How many of the surest rows to answer, given what answering costs beyond passing on each."""
    cuts = np.concatenate([[0], np.flatnonzero(np.diff(leads)) + 1, [len(leads)]])
    return int(cuts[np.concatenate([[0], extra_costs.cumsum()])[cuts].argmin()])
