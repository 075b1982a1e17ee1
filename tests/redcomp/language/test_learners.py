import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils import all_estimators

from redcomp import PipelineError, parse
from redcomp._plan.resolve import resolve


def test_own_learner_is_copied_and_matched_exactly():
    mine = SVC(C=3)
    plan = parse("ovo -> mine(gamma=2)", {"mine": mine})
    assert plan.learners[0].estimator.get_params() == SVC(C=3, gamma=2).get_params()
    assert mine.gamma == "scale"
    assert parse(str(plan), {"mine": mine}) == plan
    with pytest.raises(PipelineError, match="did you mean 'mine'"):
        parse("ovo -> Mine", {"mine": mine})


def test_own_learner_without_weights_gets_costing():
    plan = parse("asymmetric -> mine", {"mine": KNeighborsClassifier()})
    assert str(plan) == "asymmetric -> costing -> binary(mine)"


@pytest.mark.parametrize(
    ("learners", "message"),
    [
        ({"svm": SVC()}, "taken by a learner"),
        ({"One-Vs-One": SVC()}, "taken by a stage"),
        ({"SVC": SVC()}, "taken by a learner"),
        ({"svm_2": SVC()}, "a repeated svm"),
        ({"my model": SVC()}, "one word"),
        ({"a__b": SVC()}, "one word"),
        ({"mine": SVC}, "pass an instance"),
        ({"mine": "svm"}, "not a scikit-learn estimator"),
        ([SVC()], "must be a dict"),
    ],
)
def test_bad_learners(learners, message):
    with pytest.raises(PipelineError, match=message):
        parse("ovo", learners)


def test_every_scikit_learn_class_gives_itself_or_a_refusal():
    accepted = 0
    for name, cls in all_estimators(["classifier"]):
        try:
            plan = parse(f"ovo -> {name}")
        except PipelineError:
            continue
        assert type(plan.learners[0].estimator) is cls
        accepted += 1
    assert accepted >= 30


@pytest.mark.parametrize(
    ("params", "ending"),
    [
        ({"svm__C": 10}, "costing -> binary(svm(C=10))"),
        ({"SVM__gamma": np.float64(0.5)}, "costing -> binary(svm(C=2, gamma=0.5))"),
        ({"costing__draws": np.int64(3)}, "costing(draws=3) -> binary(svm(C=2))"),
    ],
)
def test_overrides_show_in_the_canonical_text(params, ending):
    assert str(resolve("costing -> svm(C=2)", params=params)) == f"asymmetric -> {ending}"


def test_overrides_reach_the_kind_and_stages_that_fill_gaps():
    plan = resolve("asymmetric -> knn", params={"asymmetric__fn": 4, "costing__draws": 3})
    assert str(plan) == "asymmetric(fn=4) -> costing(draws=3) -> binary(knn)"


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"svn__C": 1}, "names no step"),
        ({"svm_2__C": 1}, "names no step"),
        ({"svm__c": 1}, "did you mean 'C'"),
        ({"svm__C": -1}, "must be a float"),
        ({"C": 1}, "step__name"),
        ("svm__C", "must be a dict"),
    ],
)
def test_bad_overrides(params, message):
    with pytest.raises(PipelineError, match=message):
        resolve("ovo -> svm", params=params)


def test_override_matches_own_learners_exactly():
    with pytest.raises(PipelineError, match="names no step"):
        resolve("ovo -> mine", {"mine": SVC(), "Mine": SVC()}, {"Mine__C": 2})
