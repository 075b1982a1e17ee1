"""`save` and `load`."""

import os
from collections.abc import Iterable
from typing import Any

from .._tables import Preparation
from .prepared import PreparedModel
from .storage.models import read_model, write_model


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted `Reduction`, a `Pipeline` that ends in one, or what `load` gave.

    The file appears whole or not at all.
    """
    if not isinstance(model, PreparedModel):
        write_model(model, path, {}, {})
        return
    roles = {"targets": model.targets, "metadata_columns": model.metadata_columns}
    spellings = [list(pair) for pair in model.spellings.items()]
    extras = {"preparation": model.preparation.to_state(), "spellings": spellings, **roles}
    write_model(model.model, path, extras, {"columns": model.columns, **roles})


def load(path: str | os.PathLike[str], trusted: Iterable[Any] = ()) -> Any:
    """Read a model file. `trusted` names the types, beyond scikit-learn's, that it may hold.

    A model from the command line takes a pandas frame of its training file's columns.
    """
    model, extras = read_model(path, trusted)
    if "preparation" not in extras:
        return model
    preparation = Preparation.from_state(extras["preparation"])
    return PreparedModel(
        preparation, model, extras["targets"], extras["metadata_columns"], dict(extras.get("spellings", ()))
    )
