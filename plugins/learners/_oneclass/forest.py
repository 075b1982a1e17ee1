"""An isolation forest that honours weights."""

from typing import Any, Self

from sklearn import ensemble


class IsolationForest(ensemble.IsolationForest):  # type: ignore[misc]
    """Weights only say which rows a tree draws, and without replacement it may draw them all."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        if sample_weight is not None:
            self.set_params(bootstrap=True)
        super().fit(X, y, sample_weight)
        return self
