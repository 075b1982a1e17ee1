"""Tests any stage, and what it claims."""

from ._check import check_stage
from ._failure import StageCheckError

__all__ = ["StageCheckError", "check_stage"]
