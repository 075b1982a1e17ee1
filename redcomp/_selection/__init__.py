"""One cross-validation, under `evaluate` and `compare`."""
