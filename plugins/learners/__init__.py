"""Families of estimators."""
