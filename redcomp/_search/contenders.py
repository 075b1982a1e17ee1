"""The lines with which a search starts."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.sparsefuncs import mean_variance_axis

from .._language.errors import PipelineError
from .._language.values import write_call
from .._plan.parameters import changed_values
from .._plan.patterns import Expansion, expand
from .._plan.plan import Plan
from .._plan.registry import installed
from ..plugin import Kind, Survey, Want
from ..plugin._warnings import recording
from .judge import Judge
from .trial import Constant

_SURVEYED_ROWS = 3000
_N_BEFORE_THE_USER_S = 2  # enough for a winner if theirs are slow; late ones may not be reached


def contenders(start: str, kind: Kind, survey: Survey, learners: Mapping[str, Any] | None) -> Expansion:
    """For a kind alone: its own contenders, the user's learners, and the plugins that name ranges."""
    survey = replace(survey, _other_kinds=functools.partial(_contenders_of, survey))
    lines = list(kind.contenders_for(survey))
    lines[_N_BEFORE_THE_USER_S:_N_BEFORE_THE_USER_S] = learners or ()
    chosen = expand([f"{start} -> {rest}" for rest in lines] or start, learners)
    used = {step.plugin for plan in chosen.plans for step in plan.steps}
    for entry in installed().entries:
        if not entry.builtin and entry.role != "kind" and entry.qualified_name not in used:
            try:
                [(plan, template)] = expand(f"{start} -> {entry.qualified_name}", learners).plans.items()
            except PipelineError:  # it has no part in this kind
                continue
            step = next(step for step in plan.steps if step.plugin == entry.qualified_name)
            if step.owner.search_ranges(step.kind, survey):
                chosen.plans.setdefault(plan, template)
    return chosen


def _contenders_of(survey: Survey, name: str, giving: Want) -> list[str]:
    lines = [f"{name} -> {line}" for line in installed().find(name)[0].item().contenders_for(survey)]
    return lines if giving == "labels" else [line for line in lines if _gives(line, giving)]


def _gives(line: str, want: Want) -> bool:
    try:
        return all(want in plan.offers for plan in expand(line).plans)
    except PipelineError:  # it stays, so that the search can say why it does not check
        return True


def with_native_forms(written: Expansion, learners: Mapping[str, Any] | None) -> Expansion:
    """Adds each learner on its own, where it solves the kind directly."""
    top, plans = next(iter(written.plans)).top, dict(written.plans)
    for learner in dict.fromkeys(call for plan in written.plans for call in _learner_calls(plan, written)):
        try:
            found = expand(write_call(top.kind_name, changed_values(top.kind), learner), learners).plans
        except PipelineError:
            continue
        plans |= {
            plan: each for plan, each in found.items() if plan.top in plan.learners and plan not in plans
        }
    return written._replace(plans=plans)


def _learner_calls(plan: Plan, written: Expansion) -> Iterable[str]:
    """A learner with ranges keeps them, so that its native form is tuned too."""
    template = written.plans[plan]
    for step in plan.learners:
        yield template.call_with_ranges(step.name) or step.call


def survey_of(judge: Judge, plan: Plan, seconds: float) -> Survey:
    """From a sample. What cannot be worked out keeps its default, and the fits will say why."""
    folds, scoring = judge.folds, judge.scoring
    sample, found = folds.train(0, _SURVEYED_ROWS), dict[str, Any]()
    try:
        with recording():
            model = judge.fitted(Constant(str(plan), **judge.settings), sample)
            problem, preparation = folds.problem, model.stack_.preparation
            found["n_classes"] = problem.n_classes if problem else 0
            if problem and isinstance(problem.y, np.ndarray) and problem.y.dtype.kind == "f":
                found["target_spread"] = float(problem.y.std()) or 1.0
            found["has_categories"] = bool(preparation and preparation.schema.categories)
            found |= _of_features(preparation.views(sample.X).plain if preparation else sample.X)
    except (TypeError, ValueError):
        pass
    metric = scoring if isinstance(scoring, str) else ""
    return Survey(
        folds.n_rows,
        metric=metric,
        seconds=seconds,
        is_weighted=sample.weight is not None,
        metadata=frozenset(sample.metadata),
        **found,
    )


def _of_features(X: Any) -> dict[str, Any]:
    X = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite="allow-nan")
    variances = mean_variance_axis(X, axis=0)[1] if sparse.issparse(X) else np.nanvar(X, axis=0)
    spread = float(np.nansum(variances)) or 1.0
    stored = {"is_sparse": True, "density": X.nnz / math.prod(X.shape)} if sparse.issparse(X) else {}
    return {"n_features": X.shape[1], "spread": spread, **stored}
