"""A kind that relies on the meanings that 0.1.0 gave to the names `groups` and `standard_error`."""

from dataclasses import dataclass

import numpy as np

from redcomp.plugin import Features, Kind, Prediction, Stage, hookimpl


def numbered(groups):
    return np.unique(groups, return_inverse=True)[1]


def centred(values, groups, weight=None):
    weight = np.ones(len(values)) if weight is None else weight
    totals = np.bincount(groups, weight)
    return values - (np.bincount(groups, weight * values) / np.where(totals > 0, totals, 1))[groups]


@dataclass(frozen=True)
class Panel(Kind):
    """How far a row's number lies above the mean of its group."""

    name, defaults, default_learner = "panel", ("within",), "ridge"
    metadata = predict_metadata = nominal_metadata = ("groups",)
    losses = ("squared_error", "standard_error")

    def view(self, X, metadata):
        if metadata.get("groups") is None:
            raise ValueError("panel needs groups")
        return Features(X, groups=numbered(metadata["groups"]))

    def encode(self, problem, y, encoding, metadata):
        return problem.derive(y=centred(np.asarray(y, dtype=float), problem.groups, problem.weight))

    def metrics(self, y, predicted, encoding, weight, metadata):
        errors = (predicted.labels - centred(np.asarray(y, dtype=float), numbered(metadata["groups"]))) ** 2
        return {
            "squared_error": float(np.average(errors, weights=weight)),
            "standard_error": float(errors.std(ddof=1) / np.sqrt(len(errors))),
        }

    def folds(self, y, metadata, n_folds, seed):
        fold = numbered(metadata["groups"]) % n_folds
        return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(n_folds)]

    def sample(self, rng, n_rows, k):
        return rng.random(n_rows), {"groups": rng.integers(1 + n_rows // 6, size=n_rows)}


@dataclass(frozen=True)
class Within(Stage):
    """Regress, then centre the answers of each group."""

    name, source, target, gives = "within", "panel", "regression", ()

    @hookimpl
    def transform_data(self, problem):
        return [problem.derive(y=problem.y)]

    @hookimpl
    def transform_prediction(self, predictions, problem):
        return Prediction(labels=centred(predictions.labels[:, 0], problem.groups))
