"""A missing cost means that the action is not available for that row."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from redcomp import Reduction, audit
from redcomp._model.inputs import Rows

X = np.arange(30)[:, None] % 3
COSTS = np.tile([[1, 4, np.nan], [np.nan, 7, np.nan], [np.nan, 3, 2]], (10, 1))
TABLE = pd.DataFrame(COSTS, columns=list("abc"))


@pytest.mark.parametrize("stage", ["filter_tree", "pairwise", "wap", "ect", "csoaa", "argmin"])
def test_each_stage_learns_to_avoid_what_is_not_available(stage):
    model = Reduction(f"costsensitive -> {stage} -> tree", random_state=0).fit(X, COSTS)
    assert model.predict(X[:3]).tolist() == [0, 1, 2]
    report = audit(model, X[:3], COSTS[[1, 1, 1]])
    assert (report.holds, report.loss) == (True, pytest.approx(2))


@pytest.mark.parametrize("y", [TABLE, TABLE.astype("Int64"), pl.from_pandas(TABLE)])
@pytest.mark.parametrize(("kind", "penalty"), [("costsensitive", 3), ("costsensitive(penalty=30)", 30)])
def test_a_choice_that_is_not_available_pays_the_penalty(y, kind, penalty):
    model = Reduction(f"{kind} -> csoaa -> tree").fit(X, y)
    expected = {
        "mean_cost": (1 + (7 + penalty) + (3 + penalty)) / 3,
        "excess_cost": (penalty + (1 + penalty)) / 3,
        "accuracy": 1 / 3,
        "availability": 1 / 3,
    }
    assert model.stack_.metrics(Rows(X * 0, y, None, {})) == pytest.approx(expected)


def test_a_row_needs_an_action_and_infinity_is_no_gap():
    with pytest.raises(ValueError, match="row 1 has no cost at all"):
        Reduction("costsensitive").fit(X, COSTS[:, [0, 2]])
    with pytest.raises(ValueError, match="must be finite"):
        Reduction("costsensitive").fit(X, np.nan_to_num(COSTS, nan=np.inf))
