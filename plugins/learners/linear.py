"""Linear learners."""

from redcomp.plugin import Learner


class Logistic(Learner):
    """Logistic regression; softmax regression when it solves multiclass directly."""

    name = "logistic"
    aliases = ("logistic_regression", "logreg", "softmax")
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.linear_model.LogisticRegression")


class LinearSvm(Learner):
    """A linear support vector machine."""

    name = "linear_svm"
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.svm.LinearSVC")


class Ridge(Learner):
    """Least squares with a penalty on the coefficients."""

    name = "ridge"
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.linear_model.RidgeClassifier")
