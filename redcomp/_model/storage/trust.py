"""The types that a model file may hold without the reader's say-so, besides those that skops allows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..._plan.registry import installed

# What scikit-learn's own estimators keep inside them.
_INSIDES = frozenset(
    {
        "numpy.dtype",
        "scipy.sparse._csr.csr_array",
        "scipy.sparse._csr.csr_matrix",
        "sklearn._loss.loss.HalfTweedieLossIdentity",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.metrics._dist_metrics.ChebyshevDistance64",
        "sklearn.metrics._dist_metrics.EuclideanDistance64",
        "sklearn.metrics._dist_metrics.ManhattanDistance64",
        "sklearn.metrics._dist_metrics.MinkowskiDistance64",
        "sklearn.neighbors._ball_tree.BallTree",
        "sklearn.neighbors._kd_tree.KDTree",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
        "sklearn.tree._tree.Tree",
    }
)


def untrusted(found: Iterable[str], trusted: Iterable[Any] | str = ()) -> list[str]:
    """Those that neither that list, an installed learner nor the reader, by name or type, vouches for."""
    learners = [entry.item for entry in installed().with_role("learner")]
    items = [trusted] if isinstance(trusted, str | type) else trusted
    known = {item if isinstance(item, str) else f"{item.__module__}.{item.__name__}" for item in items}
    known.update(*((*learner.estimators.values(), *learner.trusted) for learner in learners))
    return sorted(set(found) - _INSIDES - known)
