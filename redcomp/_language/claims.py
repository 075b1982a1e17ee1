"""Asks a stage what it claims."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from ..plugin import Evidence, Guarantee, Number
from ..plugin._formula import Symbolic
from .steps import StageStep, Step


def claims_of(
    step: StageStep, k: Number, facts: Mapping[str, Any], evidence: Evidence | None = None
) -> Guarantee:
    try:
        claims: Guarantee | None = step.hook.guarantee(k=k, kind=step.kind, facts=facts, evidence=evidence)
    except OverflowError:
        return Guarantee(models=math.inf, note="its counts are too large to state")
    except TypeError:
        if not _has_unknown((k, *facts.values())):
            raise
        # The stage did more than arithmetic on a stand-in.
        return Guarantee(note="it depends on the number of classes")
    return claims or Guarantee()


def _has_unknown(value: Any) -> bool:
    return any(map(_has_unknown, value)) if isinstance(value, tuple | list) else isinstance(value, Symbolic)


def facts_below(
    step: StageStep, child: Step, facts: Mapping[str, Any], claims: Guarantee
) -> Mapping[str, Any]:
    """Facts are about a kind's targets, so they outlive only a self-reduction."""
    return {**facts, **claims.facts} if child.kind is step.kind else claims.facts


def pooled_steps(step: StageStep) -> list[Step]:
    """The steps whose losses a stage's bound is stated in."""
    return [step.below] if step.below else step.branches
