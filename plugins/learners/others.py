"""Neighbours, naive Bayes and neural networks."""

from redcomp.plugin import Learner


class Knn(Learner):
    """The nearest neighbours. It takes no weights."""

    name = "knn"
    estimators = dict.fromkeys(
        ["binary", "multiclass", "multilabel"], "sklearn.neighbors.KNeighborsClassifier"
    ) | {"regression": "sklearn.neighbors.KNeighborsRegressor"}


class NaiveBayes(Learner):
    """Gaussian naive Bayes. For counts, name MultinomialNB or BernoulliNB."""

    name = "naive_bayes"
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.naive_bayes.GaussianNB")


class Mlp(Learner):
    """A multi-layer perceptron."""

    name = "mlp"
    estimators = dict.fromkeys(
        ["binary", "multiclass", "multilabel"], "sklearn.neural_network.MLPClassifier"
    ) | {"regression": "sklearn.neural_network.MLPRegressor"}
