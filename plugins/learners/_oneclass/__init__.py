"""Detectors that scikit-learn lacks, as scikit-learn estimators."""
