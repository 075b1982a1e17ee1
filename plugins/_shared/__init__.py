"""Helpers that several kinds or stages use."""
