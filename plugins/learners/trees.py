"""Trees and their ensembles."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from redcomp.plugin import Batch, Block, Kind, Learner, Range, State, Survey, Traced

from .._contenders import short
from ._graphs import by_scores
from ._quantile import single_quantile


class TreeLearner(Learner):
    """The base of a learner whose leaves become flat trees."""

    fuses_added_columns, cost_power = True, 1.05

    def block_from(self, state: State) -> Block:
        from ._trees.block import TreeBlock

        return TreeBlock.from_state(state)


class _Trees(TreeLearner):
    cost_power = 1.2

    def fit_batch(self, batch: Batch) -> Block | None:
        from ._trees import cart
        from ._trees.fit import fit_trees

        flatten = functools.partial(cart.flatten, takes_gaps=cart.takes_gaps(batch.estimator))
        is_forest = hasattr(batch.estimator, "n_estimators")
        return fit_trees(batch, flatten, has_categories=False, fit=None if is_forest else cart.fit_tree)

    def trace_estimator(self, estimator: Any, method: str, X: Traced) -> Any:
        from ._trees.single import cart_answer, isolation_scores

        if not hasattr(estimator, "offset_"):
            return cart_answer(estimator, method, X)
        return by_scores(isolation_scores(estimator, X), estimator.offset_, method)

    def translate(self, estimator: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """scikit-learn 1.9 dropped friedman_mse, which chose the splits that squared_error does."""
        if arguments.get("criterion") != "friedman_mse" or "Regressor" not in type(estimator).__name__:
            return {}
        estimator.set_params(criterion="squared_error")
        return {"criterion": "friedman_mse"}

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        if kind.name == "oneclass":
            return {}
        root = survey.n_features**0.5
        share = Range(min(0.1, short(0.3 / root)), min(1.0, short(10 / root)))
        return {"max_features": share, "min_samples_leaf": Range(1, 30)}


class Tree(_Trees):
    """A decision tree."""

    name = "tree"
    aliases = ("decision_tree", "cart")
    also_traces = ("sklearn.tree.ExtraTreeClassifier", "sklearn.tree.ExtraTreeRegressor")
    estimators = dict.fromkeys(
        ["binary", "multiclass", "multilabel"], "sklearn.tree.DecisionTreeClassifier"
    ) | {"regression": "sklearn.tree.DecisionTreeRegressor"}


class Id3(_Trees):
    """A decision tree that splits on information gain, as ID3 does: `tree(criterion=entropy)`."""

    name = "id3"
    estimators = dict.fromkeys(["binary", "multiclass", "multilabel"], "sklearn.tree.DecisionTreeClassifier")

    def build(self, kind: Kind) -> Any:
        return super().build(kind).set_params(criterion="entropy")


class Forest(_Trees):
    """A random forest; for oneclass, an isolation forest."""

    name = "forest"
    aliases = ("random_forest", "rf")
    also_traces = ("sklearn.ensemble.IsolationForest",)
    estimators = dict.fromkeys(
        ["binary", "multiclass", "multilabel"], "sklearn.ensemble.RandomForestClassifier"
    ) | {
        "regression": "sklearn.ensemble.RandomForestRegressor",
        "oneclass": f"{__package__}._oneclass.forest.IsolationForest",
    }


class ExtraTrees(_Trees):
    """Extremely randomised trees: a forest on all the rows, whose thresholds are drawn at random."""

    name = "extra_trees"
    estimators = dict.fromkeys(
        ["binary", "multiclass", "multilabel"], "sklearn.ensemble.ExtraTreesClassifier"
    ) | {"regression": "sklearn.ensemble.ExtraTreesRegressor"}


class Hgb(TreeLearner):
    """Gradient-boosted trees on histograms."""

    name = "hgb"
    rounds_parameter = "max_iter"
    estimators = dict.fromkeys(
        ["binary", "multiclass"], "sklearn.ensemble.HistGradientBoostingClassifier"
    ) | dict.fromkeys(["regression", "quantile"], "sklearn.ensemble.HistGradientBoostingRegressor")

    def build(self, kind: Kind) -> Any:
        estimator = super().build(kind)
        if kind.name == "quantile":
            estimator.set_params(loss="quantile", quantile=single_quantile(kind, self.name))
        return estimator

    def adapt(self, estimator: Any, X: Any, is_nested: bool) -> Any:
        """It fails on a column of gaps. Zeros replace any with too few values to be split on."""
        if is_nested or not (isinstance(X, np.ndarray) or hasattr(X, "iloc")) or X.ndim != 2:
            return X
        columns = X.T if isinstance(X, np.ndarray) else [column for _, column in X.items()]
        fewest = min(estimator.min_samples_leaf, len(X))
        is_empty = [each.dtype.kind == "f" and (~np.isnan(each)).sum() < fewest for each in columns]
        if any(is_empty):
            X = X.copy()
            getattr(X, "iloc", X)[:, np.flatnonzero(is_empty)] = 0.0
        return X

    def fit_batch(self, batch: Batch) -> Block | None:
        from ._trees import hgb
        from ._trees.fit import fit_trees

        return fit_trees(batch, hgb.flatten) if hgb.covers(batch.estimator) else None

    def trace_estimator(self, estimator: Any, method: str, X: Traced) -> Any:
        from ._trees import hgb
        from ._trees.single import answer_of

        return answer_of(estimator, hgb, method, X)

    def takes(self, estimator: Any) -> tuple[str, ...]:
        has_room = estimator.max_bins >= 255  # each level needs a bin
        # A list of columns counts the numbers first, then each category's 0/1 column.
        by_column = estimator.monotonic_cst, estimator.interaction_cst
        names_columns = not all(isinstance(value, str | None) for value in by_column)
        is_native = has_room and not names_columns and str(estimator.categorical_features) == "from_dtype"
        return ("gaps", "any_scale", "categories") if is_native else ("gaps", "any_scale")

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        return {
            "learning_rate": Range(0.01, 0.3),
            "max_leaf_nodes": Range(3, 512),
            "min_samples_leaf": Range(2, 100),
            "max_features": Range(0.1, 1.0),
            "l2_regularization": Range(0.001, 30.0),
        }
