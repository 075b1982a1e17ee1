"""Fits a pipeline on a data set from a file, keeps it, and tries it on other rows."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.utils.metaestimators import available_if

from . import _storage
from ._audit import Audit, audit
from ._estimator import Reduction
from ._files import Dataset, Preparation, option_for
from ._files.columns import read_columns
from ._files.table import Table
from ._files.targets import read_amounts, read_names
from ._files.writing import table_from_frame
from .plugin import Array, Kind


@dataclass(frozen=True, kw_only=True)
class TrainingSet(Dataset):
    """Rows of a training file, with the column that each of its per-row arrays came from."""

    metadata_columns: dict[str, str]
    target_cells: Array | None
    """The target as it was typed, if there is just one."""

    def take(self, rows: Array) -> TrainingSet:
        cells = None if self.target_cells is None else self.target_cells[rows]
        return TrainingSet(
            **vars(super().take(rows)), metadata_columns=self.metadata_columns, target_cells=cells
        )


def _model_has(method: str) -> Any:
    return available_if(lambda prepared: hasattr(prepared.model, method))


@dataclass(frozen=True, repr=False)
class PreparedModel:
    """A fitted model with the column preparation that it was trained behind.

    Its methods answer for a pandas frame of the training file's columns, which they find by name.
    """

    preparation: Preparation
    model: Reduction
    targets: list[str] = field(default_factory=list)
    metadata_columns: dict[str, str] = field(default_factory=dict)
    """The column for each per-row array that prediction takes, such as "groups"."""
    spellings: dict[float, str] = field(default_factory=dict)
    """How each class was typed, where the kind reads its classes as numbers."""

    @classmethod
    def fit(cls, model: Reduction, train: Dataset, declared: Mapping[str, Any]) -> PreparedModel:
        """Fit a copy of `model`. `declared` comes from `Kind.declare`."""
        preparation = Preparation.fit(train.columns)
        X = preparation.transform(train.columns)
        fitted = clone(model).fit(X, train.y, train.weight, **train.metadata, **declared)
        named = train.metadata_columns if isinstance(train, TrainingSet) else {}
        asked = {role: named[role] for role in fitted.plan_._kind.predict_metadata if role in named}
        return cls(preparation, fitted, list(train.targets), asked, _spellings(train, fitted))

    def save(self, path: str | os.PathLike[str]) -> None:
        roles = {"targets": self.targets, "metadata_columns": self.metadata_columns}
        spellings = [list(pair) for pair in self.spellings.items()]
        extras = {"preparation": self.preparation.to_state(), "spellings": spellings, **roles}
        _storage.save_with_extras(self.model, path, extras, {"columns": self.columns, **roles})

    @classmethod
    def load(cls, path: str | os.PathLike[str], trusted: Iterable[Any] = ()) -> PreparedModel:
        loaded = load(path, trusted)
        if not isinstance(loaded, cls):
            raise ValueError(
                f"{path} was saved from Python, so it does not say how to prepare a file's columns; "
                "use it through redcomp.load, or make a model with `redcomp fit`"
            )
        return loaded

    def __repr__(self) -> str:
        return f"PreparedModel({str(self.model.plan_)!r}, targets={self.targets})"

    @property
    def columns(self) -> list[str]:
        """The names of the columns that are features."""
        return self.preparation.schema.features

    @property
    def classes_(self) -> Any:
        return self.model.classes_

    def predict(self, X: Any, **metadata: Any) -> Any:
        return self._answer("predict", X, metadata)

    @_model_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, **metadata: Any) -> Any:
        return self._answer("predict_proba", X, metadata)

    @_model_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any, **metadata: Any) -> Any:
        return self._answer("decision_function", X, metadata)

    def _answer(self, method: str, frame: Any, given: Mapping[str, Any]) -> Any:
        levels = dict(zip(self.preparation.schema.categories, self.preparation.levels, strict=True))
        table = table_from_frame(frame, levels)
        answers = getattr(self.model, method)(self._features(table), **(given or self._metadata(table)))
        return answers.set_axis(frame.index) if hasattr(answers, "set_axis") else answers

    def _features(self, table: Table) -> Any:
        return self.preparation.transform(read_columns(table, self.preparation.schema))

    def _metadata(self, table: Table) -> dict[str, Array]:
        kind = self.model.plan_._kind
        found = {}
        for role, name in self.metadata_columns.items():
            if role == "groups" and table.group and not table.has(name):
                name = table.group
            if table.has(name) or not _answers_without_metadata(kind):
                read = read_names if role in kind.nominal_metadata else read_amounts
                found[role] = read(table, table.find(name), option_for(role))
            else:
                note = f"{table.source} has no column {name!r}, so its rows have no {option_for(role)}"
                warnings.warn(note, stacklevel=2)
        return found

    def metrics(self, test: Dataset) -> dict[str, float]:
        X = self.preparation.transform(test.columns)
        return self.model._metrics(
            X, test.y, test.weight, test.metadata, ("labels", "scores", "probabilities")
        )

    def audit(self, test: Dataset) -> Audit:
        X = self.preparation.transform(test.columns)
        return audit(self.model, X, test.y, test.weight, **test.metadata)


def _spellings(train: Dataset, fitted: Reduction) -> dict[float, str]:
    if not isinstance(train, TrainingSet) or train.target_cells is None or not hasattr(fitted, "classes_"):
        return {}
    if not isinstance(train.y, np.ndarray) or train.y.ndim != 1 or train.y.dtype.kind not in "iuf":
        return {}
    return dict(zip(train.y.tolist(), train.target_cells, strict=True))


def _answers_without_metadata(kind: Kind) -> bool:
    try:
        kind.view(np.zeros((1, 1)), {})
    except ValueError:
        return False
    return True


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted `Reduction`, a `Pipeline` that ends in one, or what `load` gave.

    The file appears whole or not at all.
    """
    if isinstance(model, PreparedModel):
        model.save(path)
    else:
        _storage.save(model, path)


def load(path: str | os.PathLike[str], trusted: Iterable[Any] = ()) -> Any:
    """Read a model file. `trusted` names the types, beyond scikit-learn's, that it may hold.

    A model from the command line takes a pandas frame of its training file's columns.
    """
    model, extras = _storage.load_with_extras(path, trusted)
    if "preparation" not in extras:
        return model
    preparation = Preparation.from_state(extras["preparation"])
    return PreparedModel(
        preparation, model, extras["targets"], extras["metadata_columns"], dict(extras.get("spellings", ()))
    )


@dataclass(frozen=True)
class Trial:
    """The outcome of one split."""

    metrics: dict[str, float]
    fit_seconds: float
    score_seconds: float


def run_trial(model: Reduction, train: Dataset, test: Dataset, declared: Mapping[str, Any]) -> Trial:
    start = time.perf_counter()
    fitted = PreparedModel.fit(model, train, declared)
    fitted_at = time.perf_counter()
    metrics = fitted.metrics(test)
    return Trial(metrics, fitted_at - start, time.perf_counter() - fitted_at)


def split_into_folds(data: Dataset, kind: Kind, n_folds: int, seed: int) -> Iterator[tuple[Dataset, Dataset]]:
    plain = KFold(n_folds, shuffle=True, random_state=seed).split(np.arange(len(data)))
    for train, test in plain if data.y is None else kind.folds(data.y, data.metadata, n_folds, seed):
        yield data.take(train), data.take(test)


def summarise(trials: Sequence[Trial]) -> tuple[dict[str, float], dict[str, float]]:
    """Each metric's mean and standard deviation, over the trials in which it is defined."""
    values: dict[str, list[float]] = {}
    for trial in trials:
        for name, value in trial.metrics.items():
            values.setdefault(name, []).append(value)
    means = {name: float(np.mean(each)) for name, each in values.items()}
    return means, {name: float(np.std(each, ddof=1)) for name, each in values.items() if len(each) > 1}
