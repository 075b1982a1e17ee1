"""The classifier that model files of format 1 name for `multiclass -> xgboost`."""

from typing import Any

import xgboost


class XGBClassifier(xgboost.XGBClassifier):  # type: ignore[misc]
    """It was fitted on the places of its classes in `labels_`."""

    labels_: Any

    @property
    def classes_(self) -> Any:
        return self.labels_ if hasattr(self, "labels_") else super().classes_

    def predict(self, X: Any) -> Any:
        return self.labels_[super().predict(X)]
