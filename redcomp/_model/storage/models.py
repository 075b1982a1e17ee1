"""`save` and `load`: a fitted `Reduction` as a manifest, steps and a state, and back."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..._plan.plan import Plan
from ..._plan.resolve import resolve
from ..._tables.preparation.hashed import HashedPreparation
from ..._tables.preparation.whole import Preparation
from ..reduction import Reduction
from ..stack import FittedStack
from .archive import pack, pack_plainly, read_manifest, read_member, write_archive
from .format_1 import migrate
from .own_learners import describe_learners, rebuild_learner
from .requirements import check_libraries, check_plugins, describe_requirements, registration_needed
from .steps import flatten_plan, rebuild_plan
from .tree import blocks_of, flatten, holds_objects, rebuild, upgraded

_INPUT_ATTRIBUTES = ("n_features_in_", "feature_names_in_")
_STREAM_FIELDS = ("seed", "n_rows", "n_chosen", "progress")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted `Reduction`, or a `Pipeline` that ends in one. The file appears whole or not at all."""
    front = model.steps[:-1] if isinstance(model, Pipeline) else None
    reduction = model[-1] if isinstance(model, Pipeline) else model
    if not isinstance(reduction, Reduction):
        raise TypeError(f"save takes a fitted Reduction, or a Pipeline that ends in one, not {model!r}")
    check_is_fitted(reduction)
    stack, fitted, (pipeline, learners, params) = reduction.stack_, vars(reduction), reduction._settings_
    tree, by_class = flatten(stack.root, stack.plan), describe_learners(stack.plan, learners)
    learners = learners and {name: None if name in by_class else each for name, each in learners.items()}
    inputs = _with_names_as(str, {name: fitted[name] for name in _INPUT_ATTRIBUTES if name in fitted})
    state = {
        "parameters": reduction.get_params(deep=False)
        | {"pipeline": pipeline, "learners": learners, "params": params},
        "learners_by_class": by_class,
        "inputs": inputs,
        "encoding": stack.encoding,
        "encoding_version": stack.plan.kind.state_version,
        "tree": tree,
        "front": None if front is None else {"steps": front, "name": model.steps[-1][0]},
        "preparation": stack.preparation and stack.preparation.to_state(),
        "stream": {name: getattr(stack, name) for name in _STREAM_FIELDS},
    }
    try:
        packed = pack_plainly(state, "the model")
    except ValueError:  # pack its parts one by one, so that the error names the one at fault
        for step in stack.plan.learners:
            pack([blocks_of(tree, step), (learners or {}).get(step.name)], f"the learner {step.name!r}")
        for name, transformer in front or ():
            pack(transformer, f"the Pipeline's step {name!r}")
        raise
    settings = [*(learners or {}).values(), *(params or {}).values(), *(step for _, step in front or ())]
    has_objects = holds_objects(tree) or any(hasattr(each, "fit") for each in settings)
    described = {
        "pipeline": str(stack.plan),
        **describe_requirements(stack.plan, packed.types, has_objects=has_objects),
        "columns": listed(getattr(model, "feature_names_in_", None)),
        "classes": listed(fitted.get("classes_")),
        "record": stack.record,
    }
    if stack.preparation and not front:
        schema = stack.preparation.schema
        asked = {role: name for role, name in schema.roles.items() if role in stack.plan.predict_metadata}
        described |= {"columns": schema.features, "targets": schema.targets, "metadata_columns": asked}
    steps = pack_plainly(flatten_plan(stack.plan), "the plan")
    # A stream's weights hardly shrink, and its checkpoints should be quick.
    write_archive(path, described, compressed=not stack.progress, steps=steps, state=packed)
    if described["registered"]:
        warnings.warn(registration_needed(path, described["registered"]), stacklevel=2)


def load(path: str | os.PathLike[str], trusted: Iterable[Any] = ()) -> Any:
    """Read a model file. `trusted` names the types, beyond scikit-learn's, that it may hold.

    A model from the command line is a `Reduction` with `prepare=True`.
    """
    manifest = read_manifest(path)
    trusted = [trusted] if isinstance(trusted, str | type) else list(trusted)  # it is read more than once
    check_plugins(manifest, path)
    check_libraries(manifest, path)
    state = read_member(path, "state", trusted)
    steps = read_member(path, "steps", trusted) if manifest["format"] > 1 else None
    with _naming(path):
        if steps is None:
            steps, state = migrate(manifest, state)
        plan, model = rebuild_plan(steps), Reduction(**state["parameters"])
        for step in plan.learners:
            if (values := state["learners_by_class"].get(step.name)) is not None:
                model.learners = {**(model.learners or {}), step.name: rebuild_learner(step, values)}
        encoding = upgraded(plan.kind, state["encoding"], state["encoding_version"], plan.top.kind_plugin)
        saved = state["preparation"]
        preparation = saved and (HashedPreparation if "bits" in saved else Preparation).from_state(saved)
        root = rebuild(state["tree"], plan, trusted)
        stack = FittedStack(plan, root, encoding, preparation, **state.get("stream", {}))
        stack.record = manifest.get("record", {})
        model._adopt(stack, **_with_names_as(object, state["inputs"]))
        front = state["front"]
        return Pipeline([*front["steps"], (front["name"], model)]) if front else model


def read_plan(path: str | os.PathLike[str], manifest: dict[str, Any]) -> Plan:
    """Without the leaves, and so whatever libraries they need."""
    check_plugins(manifest, path)
    if manifest["format"] == 1:
        return resolve(manifest["pipeline"], checked=False)
    steps = read_member(path, "steps", ())
    with _naming(path):
        return rebuild_plan(steps)


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path} cannot be opened: {error}") from error
    except (AttributeError, LookupError, StopIteration, TypeError) as error:
        raise ValueError(f"{path} is damaged, or a plugin cannot read its part of it ({error!r})") from error


def _with_names_as(dtype: type, inputs: dict[str, Any]) -> dict[str, Any]:
    """scikit-learn wants objects, which skops would write one by one."""
    return {key: value.astype(dtype) if np.ndim(value) else value for key, value in inputs.items()}


def listed(values: Any) -> Any:
    if isinstance(values, list):
        return [listed(item) for item in values]
    return values.tolist() if hasattr(values, "tolist") else values
