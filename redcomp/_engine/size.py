"""Refuses a problem that would take too many models, before any of them is made."""

from __future__ import annotations

from .._language import PipelineError, resolve
from .._language.claims import claims_of
from .._language.steps import StageStep
from .._limits import MODELS

_FEW_CLASSES = 64  # with no more, asking a stage costs more time than it could save


def check_size(step: StageStep, n_classes: int) -> None:
    count = claims_of(step, n_classes, {}).models if n_classes > _FEW_CLASSES else None
    if isinstance(count, int | float) and count > MODELS.value:
        raise ValueError(
            f"{step.name} would train {count:,.0f} models for {n_classes:,} classes, and {MODELS}. "
            f"Check that the target is not a column of ids{_cheaper_route(step, n_classes)}"
        )


def _cheaper_route(step: StageStep, n_classes: int) -> str:
    try:
        plan = resolve(f"{step.kind_name} -> {step.kind.defaults[0]}")
    except (IndexError, PipelineError):
        return ""
    count = plan.guarantee(n_classes).models
    fits = isinstance(count, int | float) and count <= MODELS.value
    return f"; if it is not, {plan._top.name} trains only {count:,.0f}" if fits else ""
