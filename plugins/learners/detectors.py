"""Learners for oneclass alone."""

from redcomp.plugin import Learner

_OWN = f"{__package__}._oneclass"


class Gaussian(Learner):
    """One normal distribution, with a full covariance matrix."""

    name = "gaussian"
    estimators = dict.fromkeys(["oneclass"], f"{_OWN}.densities.GaussianDetector")


class Mixture(Learner):
    """A mixture of normal distributions. It takes no weights."""

    name = "mixture"
    aliases = ("gmm",)
    estimators = dict.fromkeys(["oneclass"], f"{_OWN}.densities.MixtureDetector")


class KMeans(Learner):
    """The distance to the nearest centre that k-means finds."""

    name = "kmeans"
    estimators = dict.fromkeys(["oneclass"], f"{_OWN}.densities.KMeansDetector")


class Svdd(Learner):
    """The smallest sphere around most rows, in the feature space of any kernel."""

    name = "svdd"
    estimators = dict.fromkeys(["oneclass"], f"{_OWN}.sphere.SphereDetector")
