"""Trees and their ensembles."""

from typing import Any

from redcomp.plugin import Kind, Learner

from ._quantile import single_quantile


class Tree(Learner):
    """A decision tree."""

    name = "tree"
    aliases = ("decision_tree", "cart")
    estimators = dict.fromkeys(
        ["binary", "multiclass", "multilabel"], "sklearn.tree.DecisionTreeClassifier"
    ) | {"regression": "sklearn.tree.DecisionTreeRegressor"}


class Id3(Learner):
    """A decision tree that splits on information gain, as ID3 does: `tree(criterion=entropy)`."""

    name = "id3"
    estimators = dict.fromkeys(["binary", "multiclass", "multilabel"], "sklearn.tree.DecisionTreeClassifier")

    def build(self, kind: Kind) -> Any:
        return super().build(kind).set_params(criterion="entropy")


class Forest(Learner):
    """A random forest; for oneclass, an isolation forest."""

    name = "forest"
    aliases = ("random_forest", "rf")
    estimators = dict.fromkeys(
        ["binary", "multiclass", "multilabel"], "sklearn.ensemble.RandomForestClassifier"
    ) | {
        "regression": "sklearn.ensemble.RandomForestRegressor",
        "oneclass": "sklearn.ensemble.IsolationForest",
    }


class Hgb(Learner):
    """Gradient-boosted trees on histograms."""

    name = "hgb"
    estimators = dict.fromkeys(
        ["binary", "multiclass"], "sklearn.ensemble.HistGradientBoostingClassifier"
    ) | dict.fromkeys(["regression", "quantile"], "sklearn.ensemble.HistGradientBoostingRegressor")

    def build(self, kind: Kind) -> Any:
        estimator = super().build(kind)
        if kind.name == "quantile":
            estimator.set_params(loss="quantile", quantile=single_quantile(kind, self.name))
        return estimator
