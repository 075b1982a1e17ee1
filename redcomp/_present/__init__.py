"""Drawings, the report and wording."""
