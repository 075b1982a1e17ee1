"""Learners for oneclass alone."""

from typing import Any

from redcomp.plugin import Kind, Learner, Range, Survey, Traced

from ._graphs import why_no_kernel

_OWN = f"{__package__}._oneclass"


class _Detector(Learner):
    def trace_estimator(self, estimator: Any, method: str, X: Traced) -> Any:
        return getattr(estimator, method)(X)


class Gaussian(_Detector):
    """One normal distribution, with a full covariance matrix."""

    name = "gaussian"
    estimators = dict.fromkeys(["oneclass"], f"{_OWN}.densities.GaussianDetector")

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        return {"reg_covar": Range(1e-6, 1.0)}


class Mixture(_Detector):
    """A mixture of normal distributions. It takes no weights."""

    name = "mixture"
    aliases = ("gmm",)
    estimators = dict.fromkeys(["oneclass"], f"{_OWN}.densities.MixtureDetector")

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        return {"n_components": Range(2, 20)}


class KMeans(_Detector):
    """The distance to the nearest centre that k-means finds."""

    name = "kmeans"
    estimators = dict.fromkeys(["oneclass"], f"{_OWN}.densities.KMeansDetector")

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        return {"n_clusters": Range(2, 64)}


class Svdd(_Detector):
    """The smallest sphere around most rows, in the feature space of any kernel."""

    name = "svdd"
    estimators = dict.fromkeys(["oneclass"], f"{_OWN}.sphere.SphereDetector")

    def why_not_exported(self, estimator: Any, kind: Kind) -> str | None:
        return why_no_kernel(estimator.kernel)
