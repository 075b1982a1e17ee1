from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from redcomp.plugin import Array, Picture, Prediction, Problem, Range, State, Survey, Want
from redcomp.plugin.kit import pictures
from redcomp.plugin.kit.classification import stratified_folds
from redcomp.plugin.kit.labels import (
    as_labels,
    cast_like,
    check_alike,
    class_names,
    codes,
    distinct,
)
from redcomp.plugin.kit.scores import constant_yes_no

from .._review import ClassReview
from .._shared import Metadata, spelled
from ..binary._two_classes import TwoClasses, yes_no_losses
from ._promise import check_coins
from ._rates import EVENTS, Cells, cell_name, cells_where


@dataclass(frozen=True)
class Fair(ClassReview, TwoClasses):
    """Two classes, with the least error that gives every group much the same rate of the class `positive`.

    Give each row's group as `sensitive=`; it is no feature, and `predict` does without it. A group's rate
    stays within `slack` of everyone's: over all rows for demographic_parity, among the rows of each label
    for equalized_odds, and among the positive rows for equal_opportunity. Inside the stack `y` has two
    columns, 1 for a positive row and the group's number, and `details` names the groups.
    """

    constraint: Literal["demographic_parity", "equalized_odds", "equal_opportunity"] = "demographic_parity"
    slack: Annotated[float, Range(0, 1)] = 0.02
    positive: Any = None

    name, defaults = "fair", ("exponentiated_gradient",)
    metadata = nominal_metadata = ("sensitive",)
    losses = ("error", "largest_gap", "expected_error", "expected_gap")
    is_outermost = True

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        positive = self._positive(classes := self._classes(y))
        # The stack's no and yes. A lone class is both.
        return {"classes": classes, "trained": np.array([1, 0] if positive == 0 else [0, 1]) % len(classes)}

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Metadata) -> Problem:
        sensitive, classes = _as_groups(metadata["sensitive"]), encoding["classes"]
        if "groups" not in encoding:
            encoding["groups"] = distinct(sensitive)
        if isinstance(encoding["groups"][0], str):  # a file's groups are text, which pandas reads as numbers
            sensitive = cast_like(sensitive.tolist(), encoding["groups"])
        check_alike(sensitive, encoding["groups"], "sensitive")
        targets = np.column_stack([_label_codes(y, encoding), codes(sensitive, encoding["groups"])])
        top = problem.derive(y=targets, classes=class_names(classes[encoding["trained"]]))
        top.details = class_names(encoding["groups"])
        return top

    def for_features(self, problem: Problem) -> Problem:
        return problem.derive(y=problem.y[:, 0] > 0)

    def calibrate(self, problem: Problem, encoding: State, fit: Any) -> None:
        ask = fit(problem)
        if ((chances := ask(problem, "probabilities")) % 1).any():
            check_coins(Cells.of(problem, self.constraint), chances, ask(problem, "labels"), self.slack)

    def unseen(self, y: Any, encoding: State) -> Array:
        return _label_codes(y, encoding) < 0

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        return super().sample(rng, n_rows, k)[0], {"sensitive": np.arange(n_rows) % max(k, 2)}

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        # No threshold on a score would give the answers that the coins do.
        return below & {"labels", "probabilities"}

    def is_settled(self, problem: Problem) -> bool:
        return bool((problem.y[:, 0] == problem.y[0, 0]).all())

    def constant(self, problem: Problem) -> Prediction:
        return constant_yes_no(problem.importance @ (2 * problem.y[:, 0] - 1) > 0)

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        return yes_no_losses(problem.y[:, 0], prediction)

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        check_alike(as_labels(y), encoding["classes"], "y")
        truth, group = _label_codes(y, encoding), _numbered(_as_groups(metadata["sensitive"]))
        weight = np.ones(len(truth)) if weight is None else weight
        cells = Cells(np.column_stack([truth > 0, group]), weight, group.max() + 1, EVENTS[self.constraint])

        def measures(yes: Array, error: str, gap: str) -> dict[str, float]:
            wrong = np.where(truth < 0, 1, np.abs(yes - truth))
            return {
                error: float(np.average(wrong, weights=weight)),
                gap: float(np.abs(cells.gaps(yes)).max()),
            }

        results = measures(_label_codes(predicted.labels, encoding), "error", "largest_gap")
        if predicted.probabilities is not None:
            yes = predicted.probabilities[:, encoding["trained"][1]] * (len(encoding["classes"]) - 1)
            results |= measures(yes, "expected_error", "expected_gap")
        return results

    def folds(self, y: Any, metadata: Metadata, n_folds: int, seed: int) -> list[tuple[Array, Array]]:
        group = _numbered(_as_groups(metadata["sensitive"]))
        return stratified_folds(_numbered(as_labels(y)) * (group.max() + 1) + group, n_folds, seed)

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        is_known = (problem.y >= 0).all(axis=1)
        rates = Cells.of(problem.derive(rows=is_known), self.constraint).rates(ask("probabilities")[is_known])
        if not (shown := cells_where(rates.size > 0)):
            return None
        names, at = [cell_name(problem, self.constraint, c) for c in shown], tuple(np.transpose(shown))
        return pictures.bars(f"Rate of {problem.classes[1]} by group", names, rates.rate[at], rates.size[at])

    def contenders_for(self, survey: Survey) -> list[str]:
        # Each is fitted dozens of times, and keeps the promise only if it cannot memorise its rows.
        leaf = f"min_samples_leaf={int(np.clip(survey.n_rows / 30, 5, 200))}"
        lines = ["logistic(max_iter=1000)", f"tree(max_depth=5, {leaf})", f"forest(n_estimators=30, {leaf})"]
        boosted = f"hgb(max_iter=50, max_leaf_nodes=6, {leaf}, early_stopping=false)"
        return lines if survey.is_sparse else [lines[0], boosted, *lines[1:]]

    def search_losses(self, problem: Problem, answers: Prediction, metric: str) -> Array | None:
        """The expected error, plus whatever gap neither the slack nor a standard error explains."""
        if answers.probabilities is None or metric not in ("", "error", "expected_error"):
            return None
        rates = Cells.of(problem, self.constraint).rates(answers.probabilities)
        excess = (np.abs(rates.gap) - self.slack - np.sqrt(rates.noise)).max(initial=0)
        return np.asarray(np.abs(answers.probabilities - problem.y[:, 0]) + excess)

    def _too_many(self, n_classes: int) -> str:
        return f"fair takes two classes, but y has {n_classes}; merge them into two"


def _label_codes(y: Any, encoding: State) -> Array:
    """1 for the positive class, 0 for the other, and -1 for a label that training never saw."""
    found = codes(as_labels(y), encoding["classes"])
    return np.where(found < 0, -1, found != encoding["trained"][0])


def _numbered(labels: Array) -> Array:
    return codes(labels, distinct(labels))


def _as_groups(sensitive: Any) -> Array:
    """A name for each row. Several columns name their combination."""
    import pandas as pd

    cells = np.asarray(sensitive)
    if cells.ndim > 2 or not cells.size:
        raise ValueError(f"sensitive should be a column or a table of them, but has shape {cells.shape}")
    cells = cells.reshape(len(cells), -1)
    if (is_missing := pd.isna(cells).any(axis=1)).any():
        mend = "drop such rows, or give them a group of their own, such as 'unknown'"
        raise ValueError(f"sensitive has a missing value in row {is_missing.argmax()}; {mend}")
    if cells.shape[1] == 1:
        return cells[:, 0]
    return np.array([" & ".join(map(spelled, row)) for row in cells.tolist()], dtype=object)
