"""Composes a plan's bounds, and checks them on data."""
