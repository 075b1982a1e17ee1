"""From text to a checked plan."""

from .errors import PipelineError
from .plan import Plan
from .resolve import parse, resolve

__all__ = ["PipelineError", "Plan", "parse", "resolve"]
