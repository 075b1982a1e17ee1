"""scikit-learn's estimators, by their exact class names."""

import functools
import inspect
from typing import Any

from redcomp.plugin import EstimatorLearner, Learner


@functools.cache
def _classes() -> dict[str, Any]:
    from sklearn.base import ClassifierMixin, OutlierMixin, RegressorMixin
    from sklearn.utils import all_estimators

    roles = (ClassifierMixin, RegressorMixin, OutlierMixin)
    return {name: cls for name, cls in all_estimators() if issubclass(cls, roles)}


def learner_for_class(name: str) -> Learner | None:
    """Wrappers that cannot be built without arguments are left out: pass those as objects."""
    cls = _classes().get(name)
    if cls is None or any(p.default is p.empty for p in inspect.signature(cls).parameters.values()):
        return None
    # Without novelty, LocalOutlierFactor judges only the rows that it was fitted on.
    return EstimatorLearner(name, cls(novelty=True) if name == "LocalOutlierFactor" else cls())
