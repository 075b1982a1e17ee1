"""`audit`."""

from typing import Any

from .._guarantees.audit import Audit
from .._plan.introspection import taken_apart
from .reduction import Reduction


def innermost(model: Any, X: Any) -> tuple[Any, Any]:
    """The estimator that answers for a `Pipeline` or a fitted search, with X as it would get it."""
    fronts, model = taken_apart(model)
    for front in fronts:
        X = front.transform(X)
    return innermost(model.best_estimator_, X) if hasattr(model, "best_estimator_") else (model, X)


def audit(model: Any, X: Any, y: Any = None, sample_weight: Any = None, **metadata: Any) -> Audit:
    """Send test rows down a fitted `Reduction`, or a `Pipeline` that ends in one, and check every bound.

    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = Reduction("ovo -> ridge").fit(X[:1000], y[:1000])
    >>> report = audit(model, X[1000:], y[1000:])
    >>> report.holds, report.loss <= report.bound
    (True, True)
    """
    model, X = innermost(model, X)
    if not isinstance(model, Reduction):
        raise TypeError(f"audit takes a fitted Reduction, or a Pipeline that ends in one, not {model!r}")
    rows = model._test_rows(X, y, sample_weight, metadata)
    return model.stack_.audit(rows)
