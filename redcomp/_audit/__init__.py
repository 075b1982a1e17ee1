"""Checks a fitted stack's guarantee on data."""

from .report import Audit, audit, audit_problem

__all__ = ["Audit", "audit", "audit_problem"]
