"""`audit`."""

from typing import Any

from sklearn.pipeline import Pipeline

from .._guarantees.audit import Audit
from .reduction import Reduction


def audit(model: Any, X: Any, y: Any = None, sample_weight: Any = None, **metadata: Any) -> Audit:
    """Send test rows down a fitted `Reduction`, or a `Pipeline` that ends in one, and check every bound.

    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = Reduction("ovo -> ridge").fit(X[:1000], y[:1000])
    >>> report = audit(model, X[1000:], y[1000:])
    >>> report.holds, report.loss <= report.bound
    (True, True)
    """
    while isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    if not isinstance(model, Reduction):
        raise TypeError(f"audit takes a fitted Reduction, or a Pipeline that ends in one, not {model!r}")
    rows = model._test_rows(X, y, sample_weight, metadata)
    return model.stack_.audit(rows)
