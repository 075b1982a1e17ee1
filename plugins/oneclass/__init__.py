"""Anomaly detection from normal rows alone."""
