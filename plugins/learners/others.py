"""Naive Bayes and neural networks."""

from typing import Any

import numpy as np

from redcomp.plugin import Kind, Learner, Range, Survey, Traced

from .._shared import softmax
from ._graphs import by_probabilities

_ACTIVATIONS: dict[str, Any] = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "exp": np.exp,
    "softmax": softmax,
}


class NaiveBayes(Learner):
    """Gaussian naive Bayes. For counts, name MultinomialNB or BernoulliNB."""

    name = "naive_bayes"
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.naive_bayes.GaussianNB")
    needs_variation = True  # with no variance its probabilities are NaN

    def trace_estimator(self, estimator: Any, method: str, X: Traced) -> Any:
        squares = (np.square(X[:, None] - estimator.theta_) / estimator.var_).sum(axis=2)
        with np.errstate(divide="ignore"):
            constants = np.log(estimator.class_prior_) - np.log(2 * np.pi * estimator.var_).sum(axis=1) / 2
        return by_probabilities(softmax(constants - squares / 2), estimator.classes_, method)


class Mlp(Learner):
    """A multi-layer perceptron."""

    name, cost_power = "mlp", 1
    estimators = dict.fromkeys(
        ["binary", "multiclass", "multilabel"], "sklearn.neural_network.MLPClassifier"
    ) | {"regression": "sklearn.neural_network.MLPRegressor"}

    def trace_estimator(self, estimator: Any, method: str, X: Traced) -> Any:
        values: Any = X
        names = [*[estimator.activation] * (len(estimator.coefs_) - 1), estimator.out_activation_]
        for weights, intercepts, name in zip(estimator.coefs_, estimator.intercepts_, names, strict=True):
            values = _ACTIVATIONS[name](values @ weights + intercepts)
        if not hasattr(estimator, "classes_"):
            return values if estimator.n_outputs_ > 1 else values[:, 0]
        if estimator.n_outputs_ == 1:
            values = np.hstack([1 - values, values])
        elif estimator.out_activation_ == "logistic":  # a column for each label
            return (values > 0.5).astype(int) if method == "predict" else values
        return by_probabilities(values, estimator.classes_, method)

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        return {"alpha": Range(0.0001, 10.0)}
