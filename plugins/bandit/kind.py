from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from redcomp.plugin import Array, Guarantee, Kind, Number, Picture, Prediction, Problem, State, Want
from redcomp.plugin.kit import pictures
from redcomp.plugin.kit.classification import ClassAlgebra, stratified_folds
from redcomp.plugin.kit.columns import finite_numbers, one_column
from redcomp.plugin.kit.labels import cast_like, check_alike, class_names, codes, with_late_classes

from .._shared import Folds, Metadata
from ..costsensitive.kind import CostSensitive
from ._feedback import MIDDLE, Feedback, estimated_costs, find_actions, read_actions, read_propensities

_CHOICE = CostSensitive()  # a policy answers just as a cost-sensitive model does
_Z, _UNSEEN_ROWS = 1.96, 1.0


@dataclass(frozen=True)
class Bandit(ClassAlgebra, Kind):
    """Choose an action, having seen the reward of only one action for each row.

    `y` holds the rewards, `action=` what was done, and `propensity=` the chance with which it was done.
    `actions` declares those that the training rows may lack: they get a column of scores, and are never
    chosen. Inside the stack `y` has three columns: the action's number, the reward on a scale where the
    training rows span 0 to 1, and the propensity.
    """

    actions: tuple[Any, ...] | None = None

    name = "bandit"
    aliases = ("contextual_bandit",)
    defaults = ("offset_tree", "ips")
    contenders = ("{offset_tree, ips, doubly_robust} -> logistic", "{ips, doubly_robust} -> csoaa -> ridge")
    default_learner = "logistic"
    metadata = choice_metadata = ("action", "propensity")
    nominal_metadata = ("action",)
    losses = ("standard_error",)
    interval_ends: ClassVar[Mapping[str, str]] = {"ips_low": "ips_value", "ips_high": "ips_value"}
    classes_parameter = "actions"

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        rewards = _rewards(y)
        counted = rewards if weight is None else rewards[weight > 0]
        return {"lowest": float(counted.min()), "span": float(np.ptp(counted)) or 1.0}

    def stream_encoding(self, encoding: State | None, y: Any, metadata: Metadata) -> State:
        """The range of the rewards widens as they come. Declared actions take part from the start."""
        rewards = _rewards(y)
        low, high = float(rewards.min()), float(rewards.max())
        if encoding is None:
            actions = find_actions(read_actions(metadata), self.actions)
        else:
            actions = with_late_classes(encoding["classes"], self._logged(metadata, encoding), "action")
            known = encoding["lowest"], encoding.get("highest", encoding["lowest"] + encoding["span"])
            low, high = min(low, known[0]), max(high, known[1])
            if (low, high) == known and len(actions) == len(encoding["trained"]):
                return encoding
        scale = {"lowest": low, "highest": high, "span": high - low or 1.0}
        return (encoding or {}) | scale | {"classes": actions, "trained": np.arange(len(actions))}

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Metadata) -> Problem:
        if "classes" not in encoding:  # these are the training rows, and `learn_encoding` sees no metadata
            logged = read_actions(metadata)
            actions = find_actions(logged, self.actions)
            counts = np.bincount(codes(logged, actions), problem.weight)
            encoding.update(classes=actions, trained=np.flatnonzero(counts))
        trained = encoding["classes"][encoding["trained"]]
        log = Feedback(
            codes(self._logged(metadata, encoding), trained),
            (_rewards(y) - encoding["lowest"]) / encoding["span"],
            read_propensities(metadata),
        )
        return problem.derive(y=np.column_stack(log), classes=class_names(trained))

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        return _CHOICE.decode(values, want, encoding)

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        return below if "choices" in below else _CHOICE.offers(below)

    def attributes(self, encoding: State) -> dict[str, Any]:
        return {"actions_": encoding["classes"]}

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        shares = np.bincount(ask("labels"), minlength=problem.n_classes) / problem.n_rows
        return pictures.bars("Share of rows given each action", problem.classes, shares)

    def update_tags(self, tags: Any) -> None:
        tags.target_tags.required = True

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        rewards, actions = _rewards(y), encoding["classes"]
        agrees = codes(self._logged(metadata, encoding), actions) == codes(predicted.labels, actions)
        chances = read_propensities(metadata)
        ratio = agrees / chances
        weight = np.ones(len(rewards)) if weight is None else weight
        terms, n_rows, matched = ratio * rewards, weight.sum(), weight @ ratio
        value = weight @ terms / n_rows
        results = {"ips_value": value}
        if n_rows > 1:
            results["standard_error"] = np.sqrt(weight @ (terms - value) ** 2 / (n_rows - 1) / n_rows)
            counted = np.append(rewards[weight > 0], 0)
            extremes = np.array([counted.min(), counted.max()]) / chances[weight > 0].min()
            results["ips_low"], results["ips_high"] = _interval(terms, weight, extremes)
        if matched:
            results["self_normalised_value"] = weight @ terms / matched
        results["logged_reward"] = weight @ rewards / n_rows
        results["effective_rows"] = matched**2 / (weight @ ratio**2) if matched else 0
        return {name: float(result) for name, result in results.items()}

    def folds(self, y: Any, metadata: Metadata, n_folds: int, seed: int) -> Folds:
        return stratified_folds(read_actions(metadata), n_folds, seed)

    def read_targets(self, columns: Any) -> Any:
        return _rewards(*one_column(columns, self.name), columns.index)

    def constant(self, problem: Problem) -> Prediction:
        """In place of a policy that explores, it gives every action the same chance."""
        best, k = _CHOICE.constant(problem.derive(y=estimated_costs(problem, MIDDLE))), problem.n_classes
        return Prediction(labels=best.labels, scores=best.scores, probabilities=np.full((1, k), 1 / k))

    @property
    def loss_name(self) -> str:
        return "estimated excess cost"

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        return _CHOICE.row_losses(problem.derive(y=estimated_costs(problem, MIDDLE)), prediction)

    @property
    def stream_loss_name(self) -> str:
        return "estimated cost (minus reward)"

    def stream_losses(self, problem: Problem, prediction: Prediction, encoding: State) -> Array:
        """Minus the terms of `ips_value`."""
        log = Feedback.of(problem)
        rewards = encoding["lowest"] + encoding["span"] * log.reward
        return np.where(prediction.labels == log.action, -rewards / log.propensity, 0)

    def combined_guarantee(self, n_models: Number, k: Number) -> Guarantee:
        return _CHOICE.combined_guarantee(n_models, k)

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        rewards = rng.integers(3, size=n_rows) if rng.random() < 0.5 else rng.normal(size=n_rows)
        action = rng.permutation(np.arange(n_rows) % k)
        return rewards, {"action": action, "propensity": rng.uniform(0.1, 1, n_rows)}

    def _logged(self, metadata: Metadata, encoding: State) -> Array:
        logged = read_actions(metadata)
        if logged.dtype.kind in "biu" and isinstance((known := encoding["classes"])[0], str):
            seen, which = np.unique(logged, return_inverse=True)  # a file's actions are text
            logged = (
                text[which] if (codes(text := cast_like(seen.tolist(), known), known) >= 0).all() else logged
            )
        check_alike(logged, encoding["classes"], "action")
        find_actions(logged, self.actions)
        return logged


def _interval(terms: Array, weight: Array, extremes: Array) -> tuple[float, float]:
    """95% for the terms' mean. Each end is the normal one, had the log held one more term, at that extreme.

    Where few rewarded rows match, the plain normal interval is far too short; with none it is a point.
    """
    ends = []
    for extreme, side in zip(extremes, (-1, 1), strict=True):
        values, counts = np.append(terms, extreme), np.append(weight, _UNSEEN_ROWS)
        mean = np.average(values, weights=counts)
        variance = np.average((values - mean) ** 2, weights=counts) / (counts.sum() - 1)
        ends.append(float(mean + side * _Z * np.sqrt(variance)))
    return ends[0], ends[1]


def _rewards(y: Any, what: str = "y (the rewards)", row_names: Any = None) -> Array:
    return finite_numbers(y, "bandit takes finite numbers", what, row_names)
