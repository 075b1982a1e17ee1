import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import classes_data

from redcomp import Reduction, audit, parse

FACTORS = {
    "ovr": 10,
    "ovr(decode=distance)": 10,
    "ovr(decode=random)": 9,
    "ovr(shared=true)": 10,
    "ovr(decode=random, shared=true)": 9,
    "woa -> weighting": 54 / 5,
    "woa(decode=distance, shared=true) -> weighting": 54 / 5,
    "woa(decode=random) -> weighting": 27 / 5,
    "woa(decode=random) -> costing(draws=5)": 9,
    "ovo": 9,
    "ecoc": 15,
    "ecoc(code=hadamard, decode=hamming)": 15 / 4,
    "ecoc(code=identity, decode=hamming)": 10,
    "ecoc(code=random)": 34,
    "pecoc": 15 / 2,
    "dichotomy": 4,
    "label_tree": 4,
}


@pytest.mark.parametrize("route", FACTORS)
def test_factors_for_ten_classes_and_for_k(route):
    plan = parse(f"{route} -> logistic")
    assert plan.guarantee(n_classes=10).error.factor == pytest.approx(FACTORS[route])
    assert (plan.guarantee(n_classes=10).regret is not None) == (route in ("ovo", "pecoc"))
    assert "k" in str(plan.guarantee().error)


@pytest.mark.parametrize("route", FACTORS)
def test_audits_hold_with_weights(route):
    X, y = classes_data(5, 240)
    weight = np.random.default_rng(0).integers(4, size=120)
    model = Reduction(f"{route} -> logistic", random_state=0).fit(X[:120], y[:120])
    assert audit(model, X[120:], y[120:], weight).holds


@pytest.mark.parametrize(
    "stage",
    ["ecoc", "ecoc(code=identity)", "ecoc(code=exhaustive)", "pecoc", "dichotomy", "woa(shared=true)"],
)
def test_exact_learners_give_exact_probabilities(stage):
    counts = np.array([[4, 3, 1, 1, 1], [1, 2, 2, 4, 1]])
    X, y = np.repeat(np.indices(counts.shape).reshape(2, -1), counts.ravel(), axis=1)
    model = Reduction(f"{stage} -> tree").fit(X[:, None], y)
    assert_allclose(model.predict_proba([[0], [1]]), counts / 10)


def regret(stage, counts):
    """With constant x a tree is the optimal learner. Of a random decoder, the expected regret."""
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.zeros((len(y), 1))
    model = Reduction(f"{stage} -> tree", random_state=0).fit(X, y)
    return audit(model, X, y).stages[0].loss - (1 - max(counts) / len(y))


@pytest.mark.parametrize(
    ("delta", "of_ovr", "of_woa"), [(0.01, 47 / 300, 0), (0.1, 1 / 15, 1 / 15), (1 / 6, 0, 0)]
)
def test_no_majority_class(delta, of_ovr, of_woa):
    counts = [round(600 * p) for p in (1 / 4 + delta / 2, 1 / 4 + delta / 2, 1 / 2 - delta)]
    assert regret("ovr(decode=random)", counts) == pytest.approx(of_ovr)
    assert regret("woa(decode=random)", counts) == pytest.approx(of_woa)
    assert regret("ecoc(decode=hamming)", counts) == pytest.approx(1 / 4 - 3 * delta / 2)
    for stage in ("ovo", "pecoc", "multiclass -> filter_tree"):
        assert regret(stage, counts) == pytest.approx(0)


def test_no_majority_class_beyond_one_sixth():
    assert regret("ovr(decode=random)", [4, 4, 2]) == pytest.approx(0.3 / 2 - 1 / 12)


def test_dichotomy_follows_the_heavier_side_away_from_the_likeliest_class():
    assert regret("dichotomy", [3, 3, 4]) == pytest.approx(0.1)
