"""Kernel machines."""

from redcomp.plugin import Learner


class Svm(Learner):
    """A support vector machine with a kernel, by default the radial one."""

    name = "svm"
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.svm.SVC")
