"""Linear leaves as one matrix."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from scipy import sparse

from redcomp.plugin import Array, Features, Prediction, State, Want

from .._linear_answers import LinearAnswers
from .._numeric import as_dense, as_numeric
from .look_up import LookUp
from .products import multiply, multiply_each

_MANY_FEATURES = 1024
_LOOK_UP_COST = 30  # of one sparse weight, in those that slicing out some leaves would pass over


class LinearBlock(LinearAnswers):
    """`weights`, dense or CSR, has a column for each leaf, of which the leaf sees the first `widths` rows."""

    chunk_cells = 2**18  # a call costs next to nothing, so stay within the processor's cache

    def __init__(self, weights: Any, intercepts: Array, is_classifier: bool, widths: Array) -> None:
        self.weights: Any = weights if sparse.issparse(weights) else np.ascontiguousarray(weights)
        self.intercepts, self.is_classifier, self.widths = intercepts, is_classifier, widths
        self._look_up = LookUp(weights) if sparse.issparse(weights) else None
        if weights.shape[0] >= _MANY_FEATURES:  # cutting up X would cost more than the cache saves
            vars(self)["chunk_cells"] = 2**20

    @classmethod
    def from_state(cls, state: State) -> LinearBlock:
        weights, intercepts, widths = state["weights"], state["intercepts"], state["widths"]
        shape = int(widths.max()), len(widths)
        if isinstance(weights, dict):
            weights = sparse.csr_array((weights["values"], weights["leaves"], weights["starts"]), shape=shape)
            weights.check_format()
            if (np.diff(weights.indptr) < 0).any() or not weights.has_canonical_format:
                raise ValueError("the weights of its linear leaves are out of order")
        if weights.shape != shape or intercepts.shape != widths.shape:
            raise ValueError("the arrays of its linear leaves differ in size")
        return cls(weights, intercepts, state["is_classifier"], widths)

    def to_state(self) -> State:
        weights = self.weights
        if sparse.issparse(weights):
            weights = {"values": weights.data, "leaves": weights.indices, "starts": weights.indptr}
        return {
            "weights": weights,
            "intercepts": self.intercepts,
            "is_classifier": self.is_classifier,
            "widths": self.widths,
        }

    def to_estimators(self, unfitted: Any) -> list[Any]:
        # A fit on two blank rows sets whatever else the class needs in order to predict. The user's
        # parameters come after it, since with them it might warn or fail.
        blank = type(unfitted)().fit(np.eye(2), [0, 1])
        vars(blank.set_params(**unfitted.get_params())).pop("n_iter_", None)

        def leaf(weights: Array, intercept: float, width: int) -> Any:
            estimator = copy.copy(blank)
            estimator.n_features_in_ = width
            estimator.coef_ = weights[:width].reshape(*blank.coef_.shape[:-1], width).copy()
            estimator.intercept_ = np.array([intercept]) if self.is_classifier else intercept
            return estimator

        return list(map(leaf, as_dense(self.weights).T, self.intercepts, self.widths.tolist()))

    def answer(self, features: Features, which: Array, want: Want) -> Prediction:
        is_whole = len(which) == len(self.intercepts) and (which[1:] > which[:-1]).all()
        leaves = slice(None) if is_whole else which
        if features.columns:
            return self._prediction(self._outputs_beside(features, leaves), leaves, want)
        X, intercepts = self._numbers(features, which), self.intercepts[leaves]
        if self._look_up and not is_whole and _LOOK_UP_COST * X.size * len(which) < self.weights.nnz:
            rows, each = np.arange(X.shape[0]).repeat(len(which)), np.tile(which, X.shape[0])
            outputs = self._look_up.multiply(X, rows, each).reshape(-1, len(which))
            return self._prediction(outputs + intercepts, leaves, want)
        weights = self._part(0, X.shape[1], leaves)
        is_dense = not sparse.issparse(X) and not sparse.issparse(weights)
        if is_dense and 4 * X.shape[1] < min(X.shape[0], len(which)):
            # With so few features, adding intercepts afterwards would cost half as much as the product.
            outputs = np.column_stack([X, np.ones(len(X))]) @ np.vstack([weights, intercepts])
        else:
            outputs = multiply(X, weights)
            outputs += intercepts
        return self._prediction(outputs, leaves, want)

    def answer_traced(self, features: Features, which: Array, want: Want) -> Prediction:
        """All leaves share one product with X, whichever are asked, and whatever columns are added."""
        X = Features(features.source, features.rows).matrix()
        start = X.shape[1]
        outputs = (X @ self._part(0, start, slice(None)) + self.intercepts)[:, which]
        for block in features.columns:
            outputs = outputs + as_dense(block) @ self._part(start, start + block.shape[1], which)
            start += block.shape[1]
        return self._prediction(outputs, which, want)

    def answer_each(self, features: Features, which: Array, want: Want) -> Array:
        if self._look_up is None:
            X = self._numbers(features, which)
            outputs = multiply_each(X, self.weights[: X.shape[1]], which)
        else:
            is_new = np.ones(len(which), dtype=bool)
            if features.rows is not None and not features.columns:  # a row is put to several leaves in a run
                is_new[1:] = features.rows[1:] != features.rows[:-1]
            X = self._numbers(features.take(np.flatnonzero(is_new)), which)
            outputs = self._look_up.multiply(X, is_new.cumsum() - 1, which)
        answers: Array = getattr(self._prediction(outputs + self.intercepts[which], which, want), want)
        return answers

    def _numbers(self, features: Features, which: Array) -> Any:
        X = as_numeric(features.matrix())
        if X.shape[1] != self.widths[which[0]]:
            raise ValueError(f"X has {X.shape[1]} features, but was fitted with {self.widths[which[0]]}")
        return X

    def _outputs_beside(self, features: Features, leaves: Any) -> Array:
        """A chain asks each leaf in turn, with more columns each time. X is multiplied once for all."""
        memo = features.memo
        if "numbers" not in memo:
            memo["numbers"] = as_numeric(Features(features.source, features.rows).matrix())
        start = memo["numbers"].shape[1]
        if (products := memo.get(self)) is None:
            products = multiply(memo["numbers"], self._part(0, start, slice(None)))
            if len(self.intercepts) > 1:
                memo[self] = products
        outputs: Array = products[:, leaves] + self.intercepts[leaves]
        for block in features.columns:
            numbers = block if block.dtype == bool else as_numeric(block)
            outputs += numbers @ as_dense(self._part(start, start + block.shape[1], leaves))
            start += block.shape[1]
        if (self.widths[leaves] != start).any():
            raise ValueError(f"X has {start} features with its added columns, but was fitted with others")
        return outputs

    def _part(self, start: int, stop: int, leaves: Any) -> Any:
        """Slicing a sparse matrix copies it, even whole."""
        weights = self.weights if stop - start == self.weights.shape[0] else self.weights[start:stop]
        return weights if isinstance(leaves, slice) else weights[:, leaves]

    def _norms(self, which: Any) -> Array:
        weights = self.weights[:, which]
        return np.asarray(np.sqrt((weights * weights).sum(axis=0)))
