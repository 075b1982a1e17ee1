"""Fits many linear leaves over one X together."""
