"""Audits of kinds whose rows are answered a group at a time."""

import numpy as np
import pytest

from redcomp import Reduction, audit


def test_a_row_of_an_unseen_class_stays_as_context():
    rng = np.random.default_rng(0)
    X, groups = rng.normal(size=(120, 2)), np.arange(20).repeat(6)
    y = np.tile([0, 1, 2], 40)  # only the labels before it tell a row's own
    model = Reduction("sequence -> binary(logistic)", random_state=0).fit(X, y, groups=groups)
    y[1::12] = 9
    report = audit(model, X, y, groups=groups)
    assert report.unseen == pytest.approx(1 / 12)
    assert report.loss == pytest.approx(np.mean(model.predict(X, groups=groups) != y))
    assert report.holds is not False


def test_a_row_of_weight_zero_is_not_there():
    rng = np.random.default_rng(0)
    X, y, kept = rng.normal(size=(40, 2)), rng.integers(3, size=40), np.arange(40) % 4 > 0
    model = Reduction("ranking -> binary(tree(max_depth=3))", random_state=0).fit(X, y)
    assert audit(model, X, y, kept * 1.0) == audit(model, X[kept], y[kept])
