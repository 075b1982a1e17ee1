"""Neighbours, naive Bayes and neural networks."""

from typing import Any

from redcomp.plugin import Learner


class Knn(Learner):
    """The nearest neighbours. It takes no weights."""

    name = "knn"
    estimators = dict.fromkeys(
        ["binary", "multiclass", "multilabel"], "sklearn.neighbors.KNeighborsClassifier"
    ) | {
        "regression": "sklearn.neighbors.KNeighborsRegressor",
        "oneclass": f"{__package__}._oneclass.densities.NeighborsDetector",
    }

    def min_rows(self, estimator: Any) -> int:
        from sklearn.base import is_outlier_detector

        # The detector makes do with fewer neighbours, so that a rare class still has a density.
        return 1 if is_outlier_detector(estimator) else super().min_rows(estimator)


class NaiveBayes(Learner):
    """Gaussian naive Bayes. For counts, name MultinomialNB or BernoulliNB."""

    name = "naive_bayes"
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.naive_bayes.GaussianNB")
    needs_variation = True  # with no variance its probabilities are NaN


class Mlp(Learner):
    """A multi-layer perceptron."""

    name = "mlp"
    estimators = dict.fromkeys(
        ["binary", "multiclass", "multilabel"], "sklearn.neural_network.MLPClassifier"
    ) | {"regression": "sklearn.neural_network.MLPRegressor"}
