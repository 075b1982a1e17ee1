"""Fitted models, their scikit-learn face, and their files."""
