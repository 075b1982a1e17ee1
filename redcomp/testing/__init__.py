"""Tests any stage, kind or learner, and what it claims."""

from ._check import check_kind, check_learner, check_stage
from ._failure import StageCheckError

__all__ = ["StageCheckError", "check_kind", "check_learner", "check_stage"]
