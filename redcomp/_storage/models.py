"""A fitted `Reduction` as a manifest and a state, and back."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._estimator import Reduction
from .._language import resolve
from .archive import read_manifest, read_state, write_archive
from .requirements import check_requirements, describe_requirements
from .tree import flatten, holds_objects, rebuild

_INPUT_ATTRIBUTES = ("n_features_in_", "feature_names_in_")


def write_model(
    model: Any, path: str | os.PathLike[str], extras: Mapping[str, Any], manifest: Mapping[str, Any]
) -> None:
    """`extras` is plain data to keep beside the model, and `manifest` is added to the file's."""
    front = model.steps[:-1] if isinstance(model, Pipeline) else None
    reduction = model[-1] if isinstance(model, Pipeline) else model
    if not isinstance(reduction, Reduction):
        raise TypeError(f"save takes a fitted Reduction, or a Pipeline that ends in one, not {model!r}")
    check_is_fitted(reduction)
    plan, fitted = reduction.plan_, vars(reduction)
    tree = flatten(reduction._root_, plan._top)
    settings = dict(zip(("pipeline", "learners", "params"), reduction._settings_, strict=True))
    state = {
        "parameters": reduction.get_params(deep=False) | settings,
        "inputs": {name: fitted[name] for name in _INPUT_ATTRIBUTES if name in fitted},
        "encoding": reduction._encoding_,
        "tree": tree,
        "front": None if front is None else {"steps": front, "name": model.steps[-1][0]},
        "extras": dict(extras),
    }
    described = {
        "pipeline": str(plan),
        **describe_requirements(
            plan, holds_objects=holds_objects(tree) or bool(front or settings["learners"])
        ),
        "columns": _listed(fitted.get("feature_names_in_")),
        "classes": _listed(fitted.get("classes_")),
    }
    write_archive(path, described | dict(manifest), state)


def read_model(path: str | os.PathLike[str], trusted: Iterable[Any] = ()) -> tuple[Any, dict[str, Any]]:
    manifest = read_manifest(path)
    check_requirements(manifest, path)
    state = read_state(path, trusted)
    model = Reduction(**state["parameters"])
    # The canonical text leaves no gap for another version's defaults to fill.
    model.plan_ = resolve(manifest["pipeline"], model.learners, model.params)
    model._settings_ = (model.pipeline, model.learners, model.params)
    model._encoding_ = state["encoding"]
    model._root_ = rebuild(state["tree"], model.plan_._top)
    for name, value in (state["inputs"] | model.plan_._kind.attributes(model._encoding_)).items():
        setattr(model, name, value)
    if front := state["front"]:
        return Pipeline([*front["steps"], (front["name"], model)]), state["extras"]
    return model, state["extras"]


def _listed(values: Any) -> Any:
    return (
        [_listed(item) for item in values]
        if isinstance(values, list)
        else getattr(values, "tolist", lambda: values)()
    )
