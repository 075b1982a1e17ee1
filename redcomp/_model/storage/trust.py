"""The types that a model file may hold without the reader's say-so, besides those that skops allows."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

from ..._plan.registry import installed

# What scikit-learn's own estimators keep inside them.
_INSIDES = (
    "functools.partial",  # the function in it must be trusted too
    "numpy.dtype",
    "numpy.number",
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
    "sklearn._loss.loss.HalfTweedieLoss*",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels.[A-Z]*",
    "sklearn.metrics._dist_metrics.*Distance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.*Optimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils.validation.check_array",
)


def untrusted(found: Iterable[str], trusted: Iterable[Any] | str = ()) -> list[str]:
    """Those that neither that list, an installed learner nor the reader, by name or type, vouches for."""
    learners = [entry.item for entry in installed().with_role("learner")]
    items = [trusted] if isinstance(trusted, str | type) else trusted
    known = {item if isinstance(item, str) else f"{item.__module__}.{item.__name__}" for item in items}
    known.update(*((*learner.estimators.values(), *learner.trusted) for learner in learners))
    return sorted(name for name in set(found) - known if not _is_inside(name))


def _is_inside(name: str) -> bool:
    """A wildcard stands for part of a class's name, never for another module."""
    module, _, own = name.rpartition(".")
    patterns = (pattern.rpartition(".") for pattern in _INSIDES)
    return any(module == home and fnmatchcase(own, pattern) for home, _, pattern in patterns)
