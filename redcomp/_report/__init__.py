"""The self-contained page that `redcomp compare --report` writes."""

from .page import write_report

__all__ = ["write_report"]
