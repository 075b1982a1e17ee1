import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import classes_data

from redcomp import Reduction

X, y = classes_data()
COSTS = np.random.default_rng(0).integers(0, 5, (len(X), 5))


@pytest.mark.parametrize("below", ["tree", "logistic", "costing -> tree"])
def test_three_routes_where_the_best_on_average_is_never_the_cheapest(below):
    X, costs = np.zeros((200, 1)), pd.DataFrame([[30, 120, 45], [120, 30, 45]] * 100, columns=list("ABC"))
    model = Reduction(f"filter_tree -> {below}", random_state=0).fit(X, costs)
    assert set(model.predict(X)) == {"C"}
    assert model.score(X, costs) == -45
    assert "C" not in Reduction("ovo -> tree").fit(X, costs.idxmin(axis=1)).predict(X)


@pytest.mark.parametrize("k", range(2, 10))
def test_exact_learners_choose_the_least_expected_cost(k):
    x, costs = np.repeat(np.arange(12), 6), np.random.default_rng(k).random((72, k))
    model = Reduction("filter_tree -> tree").fit(x[:, None], costs)
    assert_array_equal(model.predict(x[::6, None]), costs.reshape(12, 6, k).mean(axis=1).argmin(axis=1))


@pytest.mark.parametrize("learner", ["logistic", "tree(max_depth=3)", "knn"])
def test_costs_have_no_unit_and_no_origin(learner):
    model = Reduction(f"filter_tree -> {learner}", random_state=0)
    expected = model.fit(X, COSTS).predict(X)
    for costs in (COSTS * 1000, COSTS / 1000, COSTS + y[:, None]):
        assert_array_equal(model.fit(X, costs).predict(X), expected)


def test_weight_2_is_the_row_twice():
    rows, model = np.repeat(np.arange(len(y)), y), Reduction("filter_tree -> ridge")
    assert_array_equal(model.fit(X, COSTS, y).predict(X), model.fit(X[rows], COSTS[rows]).predict(X))


def test_a_matrix_is_a_table_whose_rows_follow_the_true_class():
    names, matrix = np.array(list("dbca")), COSTS[:4, :4]
    by_matrix = Reduction(f"costsensitive(costs={matrix.tolist()}, classes=[d, b, c, a])").fit(X, names[y])
    table = pd.DataFrame(matrix[y], columns=names)
    by_table = Reduction("costsensitive").fit(X, table)
    assert_array_equal(by_matrix.predict(X), by_table.predict(X))
    assert_allclose(by_matrix.score(X, names[y]), by_table.score(X, table[list("abcd")]))


def test_a_table_that_names_the_declared_classes_is_read_by_name():
    table = pd.DataFrame(COSTS[:, :3], columns=[2, 0, 1])
    declared = Reduction("costsensitive(classes=[0, 1, 2])").fit(X, table)
    assert_array_equal(declared.predict(X), Reduction("costsensitive").fit(X, table).predict(X))


def test_scoring_against_a_table_of_other_classes_is_refused():
    model = Reduction("costsensitive").fit(X, pd.DataFrame(COSTS, columns=list("abcde")))
    with pytest.raises(ValueError, match="columns"):
        model.score(X, pd.DataFrame(COSTS, columns=list("edcbz")))
