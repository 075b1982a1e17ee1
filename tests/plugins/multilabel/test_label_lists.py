"""Multi-label targets as a column of lists."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import KFold, cross_val_score

from redcomp import Reduction, compare

TREE = "multilabel -> relevance -> tree"
X = np.arange(24)[:, None] % 4
WORDS = [["red"], ["blue", "red"], [], ["blue"]] * 6
NUMBERS = [[0], [0, 1], [], [1]] * 6
FLAGS = [[0, 1, 0], [1, 1, 0], [0, 0, 0], [1, 0, 1]] * 6
COLUMNS = {
    "lists": list,
    "pandas": lambda rows: pd.Series(rows, index=np.arange(24)[::-1]),
    "tuples": lambda rows: pd.Series(map(tuple, rows)),
    "arrays": lambda rows: pd.Series(map(np.array, rows)),
    "gaps": lambda rows: pd.Series([row or None for row in rows]),
    "polars": pl.Series,
}


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("rows", [WORDS, NUMBERS, FLAGS], ids=["words", "numbers", "flags"])
def test_a_column_of_lists(column, rows):
    y = COLUMNS[column](rows)
    model = Reduction(TREE).fit(X, y)
    found = model.predict(X)
    assert found.tolist() == rows if rows is FLAGS else found == list(map(set, rows))
    assert model.score(X, y) == 1
    assert cross_val_score(model, X, y, cv=KFold(3)).tolist() == [1, 1, 1]


@pytest.mark.parametrize("column", [pd.Series, pl.Series])
def test_compare_takes_a_series(column):
    assert compare(TREE, X, column(WORDS), cv=3).score.max() == 1


def test_training_settles_whether_lists_are_flags():
    model = Reduction(TREE).fit(X, pd.Series(NUMBERS))
    assert model.score(X[1::4], pd.Series(NUMBERS[1::4])) == 1


def test_signs_come_back_as_signs():
    signs = 2 * np.array(FLAGS) - 1
    assert Reduction(TREE).fit(X, signs).predict(X).tolist() == signs.tolist()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["a"], "b"], "row 1 has 'b'"),
        ([["a"], [["b"]]], "flat list"),
        ([[0, 0, 1], [1, 0]], "3 flags, but row 1 has 2"),
        (["a", "b"], "start with multiclass"),
    ],
)
def test_faulty_rows_are_named(rows, message):
    with pytest.raises(ValueError, match=message):
        Reduction(TREE).fit(X[:2], pd.Series(rows))
