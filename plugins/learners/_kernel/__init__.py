"""Fits and asks many kernel machines over one X together."""
