"""Estimators by their exact class names: scikit-learn's, and those of the boosting libraries."""

import functools
import inspect
from typing import Any

from redcomp.plugin import EstimatorLearner, Learner

from .boosted import LightGbm, XgBoost


@functools.cache
def _classes() -> dict[str, Any]:
    from sklearn.base import ClassifierMixin, OutlierMixin, RegressorMixin
    from sklearn.utils import all_estimators

    roles = (ClassifierMixin, RegressorMixin, OutlierMixin)
    return {name: cls for name, cls in all_estimators() if issubclass(cls, roles)}


def learner_for_class(name: str) -> Learner | None:
    """Wrappers that cannot be built without arguments are left out: pass those as objects."""
    for family in (LightGbm, XgBoost):
        if paths := {kind: path for kind, path in family.estimators.items() if path.endswith(f".{name}")}:
            learner = family()
            vars(learner).update(name=name, estimators=paths)
            return learner
    cls = _classes().get(name)
    if cls is None or any(p.default is p.empty for p in inspect.signature(cls).parameters.values()):
        return None
    # Without novelty, LocalOutlierFactor judges only the rows that it was fitted on.
    return EstimatorLearner(name, cls(novelty=True) if name == "LocalOutlierFactor" else cls())
