"""XGBoost's classifier for sub-problems, whose rows may lack some of the classes."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import xgboost


class XGBClassifier(xgboost.XGBClassifier):  # type: ignore[misc]
    """The original takes only the labels 0 to k-1, with none missing."""

    labels_: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if hasattr(self, "labels_"):
            del self.labels_
        labels, codes = np.unique(y, return_inverse=True)
        super().fit(X, codes, sample_weight=sample_weight)
        self.labels_ = labels
        return self

    @property
    def classes_(self) -> Any:
        return self.labels_ if hasattr(self, "labels_") else super().classes_

    def predict(self, X: Any) -> Any:
        return self.labels_[super().predict(X)]
