"""One fused kernel machine as a scikit-learn estimator.

scikit-learn's own classes answer from private copies of their solution. These read the public attributes.
"""

from typing import Any

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR

from redcomp.plugin import Array

from .kernels import as_double


class _FittedView:
    plain: Any
    kernel: str
    degree: int
    coef0: float
    gamma_: float
    support_vectors_: Any
    dual_coef_: Array
    intercept_: Array

    @property
    def coef_(self) -> Any:
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self.dual_coef_ @ self.support_vectors_

    def fit(self, *arguments: Any, **named: Any) -> Any:
        raise TypeError("this is a view of a fused leaf; sklearn.clone gives an estimator that can be fitted")

    def __sklearn_clone__(self) -> Any:
        return self.plain(**self.plain.get_params(self))

    def _outputs(self, X: Any) -> Array:
        X = as_double(X)
        if not self.dual_coef_.size:
            return self.intercept_.repeat(X.shape[0])
        settings = {"gamma": self.gamma_, "degree": self.degree, "coef0": self.coef0}
        values = pairwise_kernels(X, self.support_vectors_, self.kernel, filter_params=True, **settings)
        return np.asarray(values @ self.dual_coef_[0] + self.intercept_)


class FusedSVC(_FittedView, SVC):  # type: ignore[misc]
    plain = SVC
    classes_ = np.array([0, 1])

    @property
    def n_support_(self) -> Array:
        return np.bincount(self.dual_coef_[0] > 0, minlength=2)

    def decision_function(self, X: Any) -> Array:
        return self._outputs(X)

    def predict(self, X: Any) -> Array:
        return (self._outputs(X) >= 0).astype(np.intp)


class FusedSVR(_FittedView, SVR):  # type: ignore[misc]
    plain = SVR

    @property
    def n_support_(self) -> Array:
        return np.array([self.dual_coef_.size])

    def predict(self, X: Any) -> Array:
        return self._outputs(X)
