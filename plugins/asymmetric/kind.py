import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from redcomp.plugin import Array, Prediction, Problem, Range, State, Survey, Want
from redcomp.plugin.kit.columns import as_vector
from redcomp.plugin.kit.labels import as_costs, as_labels, class_names, codes
from redcomp.plugin.kit.scores import untilt

from .._contenders import below, boosted, forests, svm
from .._shared import Metadata
from ..binary.kind import Binary

Cost = Annotated[float, Range(0, strict=True)]

UNTILTED = "untilted"
"""Among a stage's offers: costs by row leave its probabilities as they are."""
_OBVIOUS = (["0", "1"], ["0.0", "1.0"], ["false", "true"])
# Under these steps probabilities carry the whole tilt of the costs, so undoing it gives the true ones.
_TILTING = {f"redcomp.{name}" for name in ("threshold", "calibrate", "costing", "logistic", "naive_bayes")}
_VOTING = {f"redcomp.{name}" for name in ("costing", "bagging", "vote")}


@dataclass(frozen=True)
class Asymmetric(Binary):
    """Two classes, with unequal costs of mistakes.

    `fn` is the cost of missing a row of the class `positive` (by default the second), and `fp` that of a
    false alarm. Set them here for all rows, or give `fit` and `predict` each row's own. Or give `fit` the one
    `cost=` of a mistake on each row. With costs by row, only `threshold` has probabilities.
    """

    fn: Cost | None = None
    fp: Cost | None = None

    name = "asymmetric"
    aliases = ("importance_weighted",)
    defaults = ("weighting", "costing")
    metadata = ("cost", "fn", "fp")
    predict_metadata = detail_metadata = ("fn", "fp")

    @property
    def has_class_costs(self) -> bool:
        return self.fn is not None or self.fp is not None

    @property
    def carries(self) -> tuple[str, ...]:
        return ("class_costs",) if self.has_class_costs else ("costs",)

    @property
    def carries_first(self) -> tuple[str, ...]:
        return ("class_costs",)

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        encoding = super().learn_encoding(y, weight)
        classes, costs = encoding["classes"], [float(self.fp or 1), float(self.fn or 1)]
        names = [name.lower() for name in class_names(classes)]
        if self.positive is None and costs[0] != costs[1] and len(names) == 2 and names not in _OBVIOUS:
            warnings.warn(
                f"the positive class is {classes.tolist()[1]!r}, as it sorts last, so fn is the cost of "
                "missing that; say which you mean with asymmetric(positive=...)",
                stacklevel=5,
            )
        return encoding | {"class_costs": costs[::-1] if self._positive(classes) == 0 else costs}

    def details(self, encoding: State, metadata: Metadata) -> Array | None:
        """For each row, the costs of a mistake on no and on yes."""
        pairs = self._costs_by_class(encoding, metadata)
        return pairs[:, ::-1] if pairs is not None and encoding["trained"][0] else pairs

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Metadata) -> Problem:
        problem = super().encode(problem, y, encoding, metadata)
        cost = self._row_costs(metadata)
        if (pairs := self.details(encoding, metadata)) is not None:
            return problem.derive(cost=np.where(problem.y, pairs[:, 1], pairs[:, 0]))
        if self.has_class_costs:
            return problem.derive(class_costs=_costs_of_no_and_yes(encoding))
        if cost is None:
            mend = "pass fn= and fp=, or cost=, or write asymmetric(fn=..., fp=...)"
            warnings.warn(f"asymmetric got no costs, so all mistakes cost the same; {mend}", stacklevel=4)
        return problem.derive(cost=cost)

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        values = untilt(values, _costs_of_no_and_yes(encoding)) if want == "probabilities" else values
        return super().decode(values, want, encoding)

    def score_columns(
        self, ask: Callable[[Want], Any], offers: frozenset[str], encoding: State, metadata: Metadata
    ) -> dict[tuple[str, Any], Array] | None:
        """What each answer is expected to cost: the chance that it is wrong, times the cost of that."""
        pairs = self._costs_by_class(encoding, metadata)
        if "probabilities" not in self.offers(offers) or len(encoding["classes"]) < 2:
            return None
        if pairs is None and not self.has_class_costs:
            return None
        chances = self.decode(ask("probabilities"), "probabilities", encoding)
        expected = (chances * (encoding["class_costs"] if pairs is None else pairs))[:, ::-1]
        return {
            ("cost", name): column
            for name, column in zip(encoding["classes"].tolist(), expected.T, strict=True)
        }

    def caveat(self, want: Want, route: Sequence[str]) -> str | None:
        if want != "probabilities" or (self.fn or 1) == (self.fp or 1):
            return None
        mend = "write 'threshold -> calibrate' straight after asymmetric(...)"
        if _TILTING.isdisjoint(route):
            return (
                "these probabilities may be far too low for the costlier class: they are corrected for the "
                f"costs, which flexible learners such as trees follow only in part; for true ones, {mend}"
            )
        deciding = [step for step in route if step in {"redcomp.threshold", "redcomp.calibrate", *_VOTING}]
        if "redcomp.calibrate" in deciding and deciding[0] in _VOTING:
            return f"the labels are a vote, so some are not the cheapest under these probabilities; {mend}"
        return None

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        # The tilt from costs that vary by row cannot be undone for a new row.
        return (
            below - {UNTILTED} - (set() if self.has_class_costs or UNTILTED in below else {"probabilities"})
        )

    def contenders_for(self, survey: Survey) -> list[str]:
        learners = ["logistic", boosted(survey), *forests(survey, 2)]
        lines = below("weighting", [*learners, svm(survey)])
        return (
            [*below("threshold", learners), *lines]
            if self.has_class_costs or "fn" in survey.metadata
            else lines
        )

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        labels = as_labels(y)
        truth = codes(labels, encoding["classes"])
        cost, pairs = self._row_costs(metadata), self._costs_by_class(encoding, metadata)
        if cost is None:
            if (truth < 0).any() and len(encoding["classes"]) == 2:
                raise ValueError(f"{self.name} has no cost for the label {labels.tolist()[truth.argmin()]!r}")
            if not self.has_class_costs and pairs is None:
                warnings.warn(
                    "asymmetric is scored without costs, so all mistakes cost the same; pass fn= and fp=, "
                    "or cost=, to score, which model selection does under "
                    "sklearn.set_config(enable_metadata_routing=True)",
                    stacklevel=4,
                )
            cost = (
                np.take(encoding["class_costs"], truth)
                if pairs is None
                else pairs[np.arange(len(truth)), truth]
            )
        wrong = truth != codes(predicted.labels, encoding["classes"])
        mean_cost = float(np.average(cost * wrong, weights=weight))
        return {"mean_cost": mean_cost} | super().metrics(y, predicted, encoding, weight, metadata)

    @property
    def loss_name(self) -> str:
        return "cost-weighted error rate"

    @property
    def facts(self) -> Mapping[str, Any]:
        return {"class_costs": (self.fp or 1, self.fn or 1)} if self.has_class_costs else {}

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        y, _ = super().sample(rng, n_rows, k)
        return y, {} if self.has_class_costs else {"cost": rng.exponential(size=n_rows)}

    @classmethod
    def solved_by(cls, estimator: Any) -> bool:
        return False

    def _mistakes(self, encoding: State, metadata: Metadata) -> Any:
        cost, pairs = self._row_costs(metadata), self._costs_by_class(encoding, metadata)
        return cost[:, None] if cost is not None else encoding["class_costs"] if pairs is None else pairs

    def _costs_by_class(self, encoding: State, metadata: Metadata) -> Array | None:
        """Each row's own, of a mistake on each of the sorted classes. A parameter fills in for one."""
        given = {name: metadata[name] for name in ("fp", "fn") if metadata.get(name) is not None}
        if not given:
            return None
        if len(given) < 2 and not self.has_class_costs:
            raise ValueError("a row has two costs, but only one was given; give both fn and fp")
        costs = {name: as_costs(as_vector(values, name), name) for name, values in given.items()}
        pairs = np.column_stack(
            np.broadcast_arrays(costs.get("fp", self.fp or 1), costs.get("fn", self.fn or 1))
        )
        return pairs[:, ::-1] if self._positive(encoding["classes"]) == 0 else pairs

    def _row_costs(self, metadata: Metadata) -> Array | None:
        if metadata.get("cost") is None:
            return None
        if self.has_class_costs or any(metadata.get(name) is not None for name in self.detail_metadata):
            raise ValueError("costs were given both for each row and as fn and fp; keep one of the two")
        return as_costs(as_vector(metadata["cost"], "cost"), "cost")


def _costs_of_no_and_yes(encoding: State) -> tuple[float, float]:
    first, second = encoding["class_costs"]
    return (second, first) if encoding["trained"][0] else (first, second)
