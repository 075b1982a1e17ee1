"""Linear learners."""

from redcomp.plugin import Batch, Block, Learner


class _Linear(Learner):
    """A learner whose two-class leaves are fitted together and answer as one matrix product."""

    def fit_batch(self, batch: Batch) -> Block | None:
        from ._linear.fit import fit_linear

        return fit_linear(batch) if batch.kind.name == "binary" else None


class Logistic(_Linear):
    """Logistic regression; softmax regression when it solves multiclass directly."""

    name = "logistic"
    aliases = ("logistic_regression", "logreg", "softmax")
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.linear_model.LogisticRegression")


class LinearSvm(_Linear):
    """A linear support vector machine."""

    name = "linear_svm"
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.svm.LinearSVC")


class Ridge(_Linear):
    """Least squares with a penalty on the coefficients."""

    name = "ridge"
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.linear_model.RidgeClassifier")
