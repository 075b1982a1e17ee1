from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from redcomp.plugin import (
    Array,
    Guarantee,
    Kind,
    Number,
    Picture,
    Prediction,
    Problem,
    Range,
    State,
    Survey,
    Want,
)
from redcomp.plugin.kit.classification import stratified_folds
from redcomp.plugin.kit.columns import finite_numbers, one_column

from .._shared import Metadata
from ._measures import Outcomes, discordance, integrated_brier, kaplan_meier, misplacement, survival_at
from ._outcomes import as_events, as_times

_FIFTHS = ("lowest risk", "low", "middle", "high", "highest risk")


@dataclass(frozen=True)
class Survival(Kind):
    """The time until an event, where `event` is false for a row that was censored at its time.

    The answer is a risk from 0 to 1, and higher is sooner. Curves are kept at `points` of the training
    rows' times, and the risk estimates the share of those by which the event will have happened. Inside the
    stack `y` has a column of times and one of events, `details` holds that grid of times, and the
    probabilities are those of outlasting each.
    """

    points: Annotated[int, Range(2, 100_000)] = 256

    name = "survival"
    defaults: ClassVar[tuple[str, ...]] = ("hazard", "comparable")
    default_learner = "logistic"
    metadata = nominal_metadata = ("event",)
    methods: ClassVar[Mapping[str, Want]] = {"predict_survival": "probabilities"}
    losses = ("integrated_brier",)

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        times = np.unique(as_times(y)[slice(None) if weight is None else weight > 0])
        # Few times are repeated, so that the models of all folds give curves of one width.
        return {"grid": times[(np.arange(1, self.points + 1) * len(times) - 1) // self.points]}

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Metadata) -> Problem:
        top = problem.derive(y=np.column_stack([as_times(y), as_events(y, metadata)]))
        top.details = encoding["grid"]
        return top

    def calibrate(self, problem: Problem, encoding: State, fit: Any) -> None:
        """Only all the training rows are refused. Test rows, or a committee member's, may lack events."""
        outcomes = Outcomes.of(problem).take(problem.importance > 0)
        if not outcomes.events.any():
            raise ValueError(
                f"all {len(outcomes.times):,} training rows are censored, and survival needs some events; "
                "check that event is 1 or true where the event happened, or follow the rows for longer"
            )
        if outcomes.in_order()[1].min() == len(outcomes.times):
            raise ValueError(
                "no two training rows are comparable, as every event is at the last time, "
                f"{outcomes.times.max():g}; survival needs an event that another row is known to outlast"
            )

    def predict_survival(self, curves: Array, encoding: State, times: Any) -> Array:
        """Each row's chance of lasting beyond each of the times, as an n × times array."""
        asked = finite_numbers(
            np.atleast_1d(times), "survival is given at times of 0 or more", "times", least=0
        )
        return survival_at(curves, encoding["grid"], asked)

    def attributes(self, encoding: State) -> dict[str, Any]:
        return {"times_": encoding["grid"]}

    def update_tags(self, tags: Any) -> None:
        tags.target_tags.required = True

    def read_targets(self, columns: Any) -> Any:
        if columns.shape[1] > 1:
            raise ValueError("survival's one target column is the time; name the other as --column event=COL")
        return as_times(*one_column(columns, self.name), columns.index)

    def write_cells(self, answers: Any, encoding: State) -> Any:
        import pandas as pd

        return pd.DataFrame({"risk": answers})  # under the target's name it would pass for a time

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        times, events = rng.exponential(10, n_rows).round(), rng.random(n_rows) < 0.7
        times[1:2], events[:2] = times[:1] + 1, True  # one pair is sure to be comparable
        return times, {"event": events}

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        return below & {"labels", "probabilities"}

    def complete(self, prediction: Prediction, want: Want, n_classes: int) -> None:
        if prediction.labels is None and prediction.probabilities is not None:
            prediction.labels = 1 - prediction.probabilities.mean(axis=1)

    def constant(self, problem: Problem) -> Prediction:
        outcomes, grid = Outcomes.of(problem), problem.details
        low, high = 0, len(grid)  # the loss is convex, and bends only at whole shares of the grid
        while low < high:
            middle = (low + high) // 2
            risks = np.array([[middle], [middle + 1]]) / len(grid)
            here, above = misplacement(outcomes, grid, risks) @ outcomes.weight
            low, high = (middle + 1, high) if above < here else (low, middle)
        return Prediction(
            labels=np.array([low / len(grid)]), probabilities=kaplan_meier(outcomes, grid)[None]
        )

    @property
    def loss_name(self) -> str:
        return "absolute error of the risk"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        return misplacement(Outcomes.of(problem), problem.details, prediction.labels)

    def combined_guarantee(self, n_models: Number, k: Number) -> Guarantee:
        """It claims no consistency: the risk of a curve is a mean, but absolute error favours a median."""
        return Guarantee.linear(1, consistent=None, mass=n_models, models=n_models)

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        outcomes = Outcomes(
            as_times(y), as_events(y, metadata), np.ones(len(y)) if weight is None else weight
        )
        wrong = np.average(discordance(outcomes, predicted.labels), weights=outcomes.weight)
        results = {"concordance": float(np.clip(1 - wrong, 0, 1))}
        if predicted.probabilities is not None:
            results["integrated_brier"] = integrated_brier(
                outcomes, predicted.probabilities, encoding["grid"]
            )
        return results

    def folds(self, y: Any, metadata: Metadata, n_folds: int, seed: int) -> list[tuple[Array, Array]]:
        return stratified_folds(as_events(y, metadata), n_folds, seed)

    def contenders_for(self, survey: Survey) -> list[str]:
        # Most labels of a bin are noise, so leaves must be far larger than for classes.
        leaf = int(np.clip(survey.n_rows**0.5 / 2, 5, 200))
        trees = f"(n_estimators=100, min_samples_leaf={leaf}, max_features=0.5)"
        boosted = [line for line in survey.contenders_of("binary") if "lightgbm" in line or "hgb" in line]
        learners = ["logistic(max_iter=1000)", f"redcomp.extra_trees{trees}", *boosted[:1], f"forest{trees}"]
        lines = [f"hazard -> {learner}" for learner in learners]
        if survey.metric != "integrated_brier":
            lines.insert(2, "comparable -> logistic(max_iter=1000)")
        return lines

    def search_losses(self, problem: Problem, answers: Prediction, metric: str) -> Array | None:
        if metric != "concordance":  # each fold's curves have a grid of their own
            return None
        return np.nan_to_num(discordance(Outcomes.of(problem), answers.labels), nan=0.5)

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        is_counted = problem.importance > 0
        outcomes, risks = Outcomes.of(problem).take(is_counted), ask("labels")[is_counted]
        if not outcomes.events.any():
            return None
        horizon = outcomes.take(outcomes.events).quantiles([0.5])
        cuts = np.quantile(risks, [0.2, 0.4, 0.6, 0.8], weights=outcomes.weight, method="inverted_cdf")
        shown = np.unique(fifth := np.searchsorted(cuts, risks))
        shares = np.concatenate([1 - kaplan_meier(outcomes.take(fifth == each), horizon) for each in shown])
        title = f"Share with the event by time {horizon[0]:g} (Kaplan-Meier), in each fifth by risk"
        return Picture("bars", title, shares, [_FIFTHS[each] for each in shown])
