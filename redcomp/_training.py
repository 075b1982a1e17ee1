"""From the user's checked rows to a fitted stack."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ._engine import Fitted, LeafFitter, fit_stack, predict_in_chunks
from ._introspection import class_weight_tables
from ._language import Plan, resolve
from ._language.parameters import value_fields
from ._language.steps import LearnerStep, Step
from .plugin import Array, Problem, State, Want


def plan_for_fit(pipeline: str, learners: Any, params: Any, metadata: dict[str, Any]) -> Plan:
    """Keywords of `fit` that are parameters of the first kind move from `metadata` into the plan."""
    plan = resolve(pipeline, learners, params)
    prefix, fields = plan._top.kind_name, value_fields(plan._kind)
    settings = {f"{prefix}__{name}": metadata.pop(name) for name in fields if name in metadata}
    return resolve(pipeline, learners, {**(params or {}), **settings}) if settings else plan


def train(
    plan: Plan,
    X: Any,
    y: Any,
    weight: Array | None,
    metadata: Mapping[str, Any],
    *,
    seed: int,
    fit: Callable[[Step, Problem, LeafFitter, int], Fitted],
    **running: Any,
) -> tuple[Fitted, State]:
    """The fitted tree and the kind's encoding. `running` holds the arguments of `LeafFitter`."""
    top, kind = plan._top, plan._kind
    encoding = kind.learn_encoding(y, weight)
    problem = kind.encode(Problem(kind.view(X, metadata), weight=weight), y, encoding, metadata)
    if isinstance(top, LearnerStep):
        # A native learner sees encoded targets, so the classes that its `class_weight` names must follow.
        for key, table in class_weight_tables(top.estimator).items():
            top.estimator.set_params(**{key: kind.translate_class_weight(table, encoding)})
    root = fit(top, problem, LeafFitter(**running), seed)

    def fit_scratch(part: Problem) -> Callable[[Problem, Want], Any]:
        model = root if part is problem else fit_stack(top, part, LeafFitter(**running), seed)
        return lambda asked, want: predict_in_chunks(model, asked.features, want, n_jobs=running["n_jobs"])

    problem._seed, problem._rng = seed, None
    kind.calibrate(problem, encoding, fit_scratch)
    return root, encoding
