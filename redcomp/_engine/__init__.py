"""Runs a plan: problems go down to the leaves, and answers come back up."""

from .fitted import Fitted
from .fitting import fit_stack
from .inspecting import named_estimators
from .leaves import LeafFitter
from .predicting import predict_in_chunks

__all__ = ["Fitted", "LeafFitter", "fit_stack", "named_estimators", "predict_in_chunks"]
