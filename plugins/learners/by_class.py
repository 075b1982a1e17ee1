"""scikit-learn's estimators, by their exact class names."""

import functools
import inspect
from typing import Any

from redcomp.plugin import EstimatorLearner, Learner


@functools.cache
def _classes() -> dict[str, Any]:
    from sklearn.utils import all_estimators

    return dict(all_estimators(type_filter=["classifier", "regressor"]))


def learner_for_class(name: str) -> Learner | None:
    """Wrappers that cannot be built without arguments are left out: pass those as objects."""
    cls = _classes().get(name)
    if cls is None or any(p.default is p.empty for p in inspect.signature(cls).parameters.values()):
        return None
    return EstimatorLearner(name, cls())
