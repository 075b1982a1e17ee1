"""Linear leaves as one matrix."""

import copy
from typing import Any

import numpy as np
from scipy import sparse, special

from redcomp.plugin import Array, Block, Features, Prediction, State, Want
from redcomp.plugin.kit.scores import to_distances

from .._numeric import as_numeric


class LinearBlock(Block):
    """`weights` has a column for each leaf. Classifiers answer yes above 0; probabilities are logistic."""

    chunk_cells = 2**17  # a call costs next to nothing, so stay within the processor's cache

    def __init__(self, weights: Array, intercepts: Array, is_classifier: bool) -> None:
        self.weights = np.ascontiguousarray(weights)
        self.intercepts = intercepts
        self.is_classifier = is_classifier

    def to_state(self) -> State:
        return {"weights": self.weights, "intercepts": self.intercepts, "is_classifier": self.is_classifier}

    def to_estimators(self, unfitted: Any) -> list[Any]:
        # A fit on two blank rows sets whatever else the class needs in order to predict. The user's
        # parameters come after it, since with them it might warn or fail.
        blank = type(unfitted)().fit(np.eye(2, len(self.weights)), [0, 1])
        vars(blank.set_params(**unfitted.get_params())).pop("n_iter_", None)

        def leaf(weights: Array, intercept: float) -> Any:
            estimator = copy.copy(blank)
            estimator.coef_ = weights.reshape(blank.coef_.shape).copy()
            estimator.intercept_ = np.array([intercept]) if self.is_classifier else intercept
            return estimator

        return list(map(leaf, self.weights.T, self.intercepts))

    def answer(self, features: Features, which: Array, want: Want) -> Prediction:
        is_whole = len(which) == len(self.intercepts) and (which[1:] > which[:-1]).all()
        columns = slice(None) if is_whole else which
        X = as_numeric(features.matrix())
        weights, intercepts = self.weights[:, columns], self.intercepts[columns]
        if not sparse.issparse(X) and 4 * X.shape[1] < min(X.shape[0], len(which)):
            # With so few features, adding intercepts afterwards would cost half as much as the product.
            outputs = np.column_stack([X, np.ones(len(X))]) @ np.vstack([weights, intercepts])
        else:
            outputs = X @ weights + intercepts
        return self._prediction(outputs, columns, want)

    def answer_each(self, features: Features, which: Array, want: Want) -> Array:
        X = as_numeric(features.matrix())
        if sparse.issparse(X):
            lengths = np.diff(X.indptr)
            cells = np.multiply(X.indices, len(self.intercepts), dtype=np.intp)
            cells += np.repeat(which, lengths)
            terms = self.weights.take(cells)  # from the flat array, which is twice as quick
            terms *= X.data
            outputs = np.zeros(len(which))
            outputs[lengths > 0] = np.add.reduceat(terms, X.indptr[:-1][lengths > 0])
        else:
            outputs = np.einsum("ij,ji->i", X, self.weights[:, which])
        answers: Array = getattr(self._prediction(outputs + self.intercepts[which], which, want), want)
        return answers

    def _prediction(self, outputs: Array, which: Any, want: Want) -> Prediction:
        if not self.is_classifier:
            return Prediction(labels=outputs)
        if want == "distances":
            return Prediction(distances=to_distances(outputs, np.linalg.norm(self.weights[:, which], axis=0)))
        if want == "probabilities":
            return Prediction(probabilities=special.expit(outputs))
        return Prediction(labels=outputs > 0, scores=outputs)
