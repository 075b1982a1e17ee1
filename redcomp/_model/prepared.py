"""A model that was trained on a file, and so knows how to prepare such a file's columns."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if

from .._tables import Dataset, Preparation, option_for
from .._tables.columns import read_columns
from .._tables.frames import table_from_frame
from .._tables.table import Table
from .._tables.targets import read_amounts, read_names
from ..plugin import Array, Kind
from .inputs import Rows
from .reduction import Reduction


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
    """The column for each per-row array that prediction takes."""
    spellings: dict[float, str] = field(default_factory=dict)
    """How each class was typed, where the kind reads its classes as numbers."""

    @classmethod
    def fit(cls, model: Reduction, train: Dataset, declared: Mapping[str, Any]) -> PreparedModel:
        """Fit a copy of `model`. `declared` comes from `Kind.declare`."""
        kind = model._current_plan().kind  # type: ignore[union-attr]
        preparation = Preparation.fit(train.columns)
        rows = rows_of(train, preparation.transform(train.columns))
        fitted = clone(model).fit(
            rows.X, rows.y, rows.weight, **rows.metadata, **without_columns(kind), **declared
        )
        asked = {role: name for role, name in train.metadata_columns.items() if role in kind.predict_metadata}
        spellings = train.spellings if hasattr(fitted, "classes_") else {}
        return cls(preparation, fitted, list(train.targets), asked, spellings)

    def _repr_html_(self) -> str:
        return self.model.plan_._repr_html_()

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
        X = self.preparation.transform(read_columns(table, self.preparation.schema))
        metadata = given or read_metadata(table, self.model.stack_.plan.kind, self.metadata_columns)
        answers = getattr(self.model, method)(X, **metadata)
        return answers.set_axis(frame.index) if hasattr(answers, "set_axis") else answers

    def rows(self, test: Dataset) -> Rows:
        return rows_of(test, self.preparation.transform(test.columns))


def without_columns(kind: Kind) -> dict[str, Any]:
    """A file's metadata is read apart from its features, so no parameter may look for it among them."""
    return dict.fromkeys(kind.column_parameters.values())


def rows_of(data: Dataset, X: Any) -> Rows:
    return Rows(X, data.y, data.weight, data.metadata)


def prepare_fold(train: Dataset, test: Dataset) -> tuple[Rows, Rows]:
    preparation = Preparation.fit(train.columns)
    return rows_of(train, preparation.transform(train.columns)), rows_of(
        test, preparation.transform(test.columns)
    )


def read_metadata(table: Table, kind: Kind, columns: Mapping[str, str]) -> dict[str, Array]:
    """What the kind's `predict` takes, from the column for each."""
    found = {}
    for role, name in columns.items():
        if role == kind.group_metadata and table.group and not table.has(name):
            name = table.group
        if table.has(name) or not _answers_without_metadata(kind):
            read = read_names if role in kind.nominal_metadata else read_amounts
            found[role] = read(table, table.find(name), option_for(role))
        else:
            note = f"{table.source} has no column {name!r}, so its rows have no {option_for(role)}"
            warnings.warn(note, stacklevel=2)
    return found


def _answers_without_metadata(kind: Kind) -> bool:
    try:
        kind.view(np.zeros((1, 1)), {})
    except (KeyError, ValueError):
        return False
    return True
