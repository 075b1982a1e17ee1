"""What an audit reports, against losses worked out by hand."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.metrics import hamming_loss, zero_one_loss
from support import classes_data, labels_data, stages_installed

from redcomp import Reduction, audit
from redcomp._guarantees.audit import Audit
from redcomp._guarantees.promises import PromiseAudit
from redcomp.plugin import Guarantee, Stage, hookimpl

WEIGHT = np.random.default_rng(0).integers(4, size=120)


@dataclass(frozen=True)
class Claiming(Stage):
    factor: float = 1

    name, source, target = "claiming", "any", "same"

    @hookimpl
    def transform_data(self, problem):
        return problem.derive()

    @hookimpl
    def guarantee(self):
        return Guarantee.linear(self.factor, consistent=None, mass=1)


@pytest.mark.parametrize(("factor", "holds"), [(1, True), (0.99, False)])
def test_an_understated_factor_fails_and_is_named(factor, holds):
    X, y = classes_data()
    with stages_installed(Claiming):
        report = audit(Reduction(f"ovr -> claiming(factor={factor}) -> ridge").fit(X, y), X, y)
    assert report.holds is holds
    assert {stage.stage: stage.holds for stage in report.stages} == {"ovr": True, "claiming": holds}


def test_the_loss_counts_weights_and_unseen_classes():
    X, y = classes_data()
    model = Reduction("ovo -> ridge").fit(X[y != 1], y[y != 1])
    report = audit(model, X, y, sample_weight=WEIGHT)
    assert report.loss == pytest.approx(zero_one_loss(y, model.predict(X), sample_weight=WEIGHT))
    assert report.unseen == pytest.approx(np.average(y == 1, weights=WEIGHT))
    assert report.holds


@pytest.mark.parametrize("stage", ["weighting", "costing", "threshold"])
def test_the_asymmetric_loss_is_the_share_of_cost(stage):
    X, y = classes_data(2)
    model = Reduction(f"asymmetric(positive=0, fn=3) -> {stage}", random_state=0).fit(X, y)
    expected = np.average(model.predict(X) != y, weights=WEIGHT * np.where(y == 0, 3, 1))
    assert audit(model, X, y, sample_weight=WEIGHT).loss == pytest.approx(expected)


@pytest.mark.parametrize(("loss", "measure"), [("hamming", hamming_loss), ("subset", zero_one_loss)])
@pytest.mark.parametrize("stage", ["relevance", "chain", "powerset"])
def test_the_multilabel_losses(loss, measure, stage):
    X, Y = labels_data()
    model = Reduction(f"multilabel(loss={loss}) -> {stage} -> ridge").fit(X[:25], Y[:25])
    report = audit(model, X, Y, sample_weight=WEIGHT)
    assert report.loss == pytest.approx(measure(Y, model.predict(X), sample_weight=WEIGHT))
    assert report.holds


def test_a_set_with_an_unseen_label_is_wrong():
    X = np.arange(4.0)[:, None]
    model = Reduction("multilabel(loss=subset) -> relevance -> tree").fit(X, [{"a"}, {"a"}, {"b"}, {"b"}])
    report = audit(model, X, [{"a"}, {"a", "new"}, {"b"}, {"b"}])
    assert (report.loss, report.unseen, report.holds) == (0.25, 0.25, True)


@pytest.mark.parametrize("text", ["ovo", "multiclass -> calibrate -> ovo", "multiclass -> vote(ovo -> tree)"])
def test_the_costliest_sub_problems_have_the_users_class_names(text):
    X, y = np.repeat([[0.0], [1], [2]], 10, axis=0), np.repeat(["A", "B", "R"], 10)
    model = Reduction(text if "tree" in text else f"{text} -> tree").fit(X, y)
    report = audit(model, [[1.0], [1], [2], [0]], ["R", "R", "B", "B"])
    assert [str(each) for each in report.costliest] == [
        "B or R: 3 errors",
        "A or R: 2 errors",
        "A or B: 1 error",
    ]


@pytest.mark.parametrize(("loss", "verdict"), [(0.3, "FAILS"), (0.1, "holds")])
def test_a_broken_promise_does_not_sway_the_verdict_on_the_bound(loss, verdict):
    report = Audit(
        loss, 0.2, False, "error rate", 0, (), (), PromiseAudit("all is well", "it is not", 0, False)
    )
    assert str(report).endswith(f"bound 0.2: {verdict}")
