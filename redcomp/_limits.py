"""Limits that turn a slip into a quick refusal. Each lies above real use, and can be raised."""

from __future__ import annotations

import os
from typing import NamedTuple


class Limit(NamedTuple):
    variable: str
    default: int

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable, str(self.default))
        if not text.isdecimal():
            raise ValueError(f"{self.variable} must be a whole number, not {text!r}")
        return int(text)

    def __str__(self) -> str:
        return f"the limit is {self.value:,} (the environment variable {self.variable} raises it)"


PIPELINE_LENGTH = Limit("REDCOMP_MAX_PIPELINE_LENGTH", 1_000_000)
PATTERN_SIZE = Limit("REDCOMP_MAX_PATTERN_SIZE", 2000)
MODELS = Limit("REDCOMP_MAX_MODELS", 1_000_000)
MODEL_FILE_BYTES = Limit("REDCOMP_MAX_MODEL_FILE_BYTES", 8 * 10**9)
