"""Linear learners."""

from typing import Any

from redcomp.plugin import Batch, Block, Kind, Learner, State

from ._quantile import single_quantile


class _Linear(Learner):
    """A learner whose leaves of the kinds in `fuses` are fitted together, and answer as one product."""

    fuses: tuple[str, ...] = ("binary",)

    def fit_batch(self, batch: Batch) -> Block | None:
        from ._linear.fit import fit_linear

        return fit_linear(batch) if batch.kind.name in self.fuses else None

    def block_from(self, state: State) -> Block:
        from ._linear.block import LinearBlock

        return LinearBlock(state["weights"], state["intercepts"], state["is_classifier"])


class Logistic(_Linear):
    """Logistic regression; softmax regression when it solves multiclass directly."""

    name = "logistic"
    aliases = ("logistic_regression", "logreg", "softmax")
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.linear_model.LogisticRegression")


class LinearSvm(_Linear):
    """A linear support vector machine."""

    name = "linear_svm"
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.svm.LinearSVC") | {
        "regression": "sklearn.svm.LinearSVR"
    }


class Ridge(_Linear):
    """Least squares with a penalty on the coefficients."""

    name = "ridge"
    fuses = ("binary", "regression")
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.linear_model.RidgeClassifier") | {
        "regression": "sklearn.linear_model.Ridge"
    }


class LeastSquares(Learner):
    """Least squares with no penalty; for quantile, the least pinball loss."""

    name = "linear"
    aliases = ("least_squares", "ols")
    estimators = dict.fromkeys(["regression"], "sklearn.linear_model.LinearRegression") | {
        "quantile": "sklearn.linear_model.QuantileRegressor"
    }

    def build(self, kind: Kind) -> Any:
        estimator = super().build(kind)
        if kind.name == "quantile":
            estimator.set_params(alpha=0, quantile=single_quantile(kind, self.name))
        return estimator
