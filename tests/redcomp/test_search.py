"""A kind alone. Time is counted in fits here, so that no test depends on the machine's speed."""

import itertools
import time

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_classification, make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale

from redcomp import Reduction, compare, parse
from redcomp._model.inputs import Rows
from redcomp._plan.ranges import share_of, value_at
from redcomp._plan.registry import installed
from redcomp._search import clock, contest, proposals, schedule, trial
from redcomp._search.clock import OutOfTime, alarm
from redcomp._search.contenders import contenders
from redcomp._search.folds import Folds
from redcomp.plugin import Range, Survey, one_off

FOLDS = KFold(3, shuffle=True, random_state=0)
pytestmark = pytest.mark.filterwarnings("ignore:LightGBM cannot be imported")


@pytest.fixture
def enter(monkeypatch):
    """Sets a kind's contenders, and lets a fit take `cost(rows)` seconds and nothing else any."""
    now, fit = [0.0], trial.Watched.fit

    def set_up(kind, lines, cost=lambda rows: 0.25):
        def timed(model, X, *arguments, **named):
            now[0] += 1e-3 if isinstance(model, trial.Constant) else cost(len(X))
            return fit(model, X, *arguments, **named)

        [entry] = installed().find(kind)
        monkeypatch.setattr(entry.item, "contenders_for", lambda self, survey: lines)
        monkeypatch.setattr(trial.Watched, "fit", timed)
        monkeypatch.setattr(schedule, "alarm", lambda seconds: alarm(np.inf))
        fake = type("time", (), dict.fromkeys(["monotonic", "perf_counter"], staticmethod(lambda: now[0])))
        monkeypatch.setattr(clock, "time", fake)
        monkeypatch.setattr(clock, "OneOffs", type("OneOffs", (), {"seconds": 0}))
        return now

    return set_up


def refitted(table, X, y, **options):
    return cross_val_score(Reduction(table.attrs["winner"]), X, y, cv=FOLDS, **options).mean()


def test_tuning_gains_and_the_string_scores_what_the_table_says(enter):
    X, y = make_friedman1(200, 5, random_state=0)
    now = enter("regression", ["svm(C=1, gamma=0.05)"])
    table = compare("regression", X, y, cv=FOLDS, budget=20, random_state=0)
    assert 15 < now[0] <= 20
    assert (
        table.score[0]
        > cross_val_score(Reduction("regression(svm(C=1, gamma=0.05))"), X, y, cv=FOLDS).mean() + 0.3
    )
    assert table.score[0] == pytest.approx(refitted(table, X, y))


def test_boosting_is_stopped_early_on_noisy_rows(enter):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 3))
    y = X[:, 0] + 2 * rng.normal(size=150)
    enter("regression", ["hgb(max_iter=40, learning_rate=0.3)"], cost=lambda rows: 2)
    table = compare("regression", X, y, cv=KFold(2), budget=8, random_state=0)
    row = table[table.role == "native"].iloc[0]
    assert Reduction(row.pipeline).get_params()["hgb__max_iter"] <= 16
    alone = cross_val_score(Reduction(row.pipeline), X, y, cv=KFold(2))
    assert row.score == pytest.approx(alone[: row.folds].mean())


def test_a_committee_wins_where_its_members_err_apart(enter):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 8))
    y = X[:, 2:].sum(axis=1) + 5 * (X[:, 0] * X[:, 1] > 0)
    enter(
        "regression",
        [
            "linear",
            "DecisionTreeRegressor(max_depth=9, min_samples_leaf=3, random_state=0)",
            "KNeighborsRegressor",
        ],
    )
    table = compare("regression", X, y, cv=FOLDS, budget=10, random_state=0)
    assert table.pipeline[0] == table.attrs["winner"]
    assert "vote(" in table.pipeline[0]
    assert table.score[0] == pytest.approx(refitted(table, X, y))


def test_a_committee_that_gains_nothing_loses(enter):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = X.sum(axis=1) + rng.normal(size=300)
    enter("regression", ["linear", "BayesianRidge", "HuberRegressor"])
    table = compare("regression", X, y, cv=FOLDS, budget=10, random_state=0)
    assert "vote" not in table.pipeline[0]
    assert "noise" in table.note[table.pipeline.str.contains("vote")].item()


def test_scores_become_probabilities_for_log_loss_even_if_a_fold_lacks_a_class(enter):
    X, y = load_wine(return_X_y=True)
    X, y = scale(X), y + 1
    enter("multiclass", ["ovr -> svm(C=5, gamma=0.05)", "DummyClassifier"])
    table = compare("multiclass", X, y, cv=FOLDS, scoring="log_loss", budget=6, random_state=0)
    assert "temper" in table.pipeline[0]
    assert table.score[0] == pytest.approx(refitted(table, X, y, scoring="neg_log_loss"))
    y[0] = 0
    table = compare("multiclass", X, y, cv=FOLDS, scoring="log_loss", budget=6, random_state=0)
    assert "temper" in table.pipeline[0]
    assert -table.score[0] < 0.4  # that row alone may cost 36 / 178


def test_the_metric_brings_in_a_decision_rule(enter):
    X, y = make_classification(4000, weights=[0.93], class_sep=0.4, flip_y=0, random_state=0)
    enter("binary", ["LinearDiscriminantAnalysis"])
    table = compare("binary", X[:2000], y[:2000], scoring="f1", budget=20, random_state=0)
    assert "maximize(metric=f1" in table.pipeline[0]
    plain, tuned = (
        f1_score(y[2000:], Reduction(each, random_state=0).fit(X[:2000], y[:2000]).predict(X[2000:]))
        for each in ("binary(LinearDiscriminantAnalysis)", table.pipeline[0])
    )
    assert tuned > plain + 0.05


def test_a_winner_too_slow_for_all_rows_trains_on_a_sample(enter):
    X, y = make_friedman1(60_000, 5, random_state=0)
    now = enter("regression", ["linear"], cost=lambda rows: (rows / 3000) ** 2)
    table = compare("regression", X, y, budget=30, random_state=0)
    rows = Reduction(table.pipeline[0]).get_params()["subsample__rows"]
    assert now[0] <= 30
    assert table.rows[0] <= rows < 3000 * 30**0.5


def test_a_plugin_with_ranges_joins_in(enter, monkeypatch):
    X = np.random.default_rng(0).random((100, 1))
    y = np.sin(30 * X[:, 0])  # so the fewer neighbours, the better
    enter("regression", ["linear"])
    [knn] = installed().find("knn")
    monkeypatch.setattr(knn, "builtin", False)
    monkeypatch.setattr(type(knn.item), "search_ranges", lambda *_: {"n_neighbors": Range(3, 4)})
    table = compare("regression", X, y, cv=2, budget=5, random_state=0)
    assert table.pipeline.str.fullmatch(r"regression\(knn\(n_neighbors=[34]\)\)").sum() == 1


def test_an_alarm_waits_for_one_off_work():
    done = []

    def work():
        with alarm(0.01):
            with one_off():
                time.sleep(0.25)
                done.append(True)
            for _ in itertools.count():
                time.sleep(0.01)

    with pytest.raises(OutOfTime):
        work()
    assert done


def test_a_class_of_weight_zero_does_not_fail_the_baseline(enter):
    X, y = load_wine(return_X_y=True)
    enter("multiclass", ["ovr -> ridge", "tree(max_depth=2)", "GaussianNB"])
    table = compare("multiclass", X, y, cv=FOLDS, budget=3, sample_weight=1.0 * (y > 0), random_state=0)
    assert not table.note.str.startswith("failed").any()
    assert table.score[table.role == "baseline"].item() == pytest.approx(71 / 119, abs=0.02)


@pytest.mark.parametrize(("n_tested", "weightless"), [(1, []), (2, [0]), (2, [1])])
def test_a_fold_too_small_to_halve_gets_no_committee(enter, n_tested, weightless):
    X, y = make_friedman1(40, 5, random_state=0)
    weight = np.where(np.isin(np.arange(40), weightless), 0.0, 1.0)
    enter("regression", ["linear", "DecisionTreeRegressor", "DummyRegressor"])
    folds = [(np.arange(2, 40), np.arange(n_tested))]
    table = compare("regression", X, y, folds, "mae", budget=3, sample_weight=weight, random_state=0)
    assert table.attrs["winner"]
    assert not table.pipeline.str.contains("vote").any()


def test_a_rule_is_not_scored_on_rows_that_it_learned_from_in_an_overlapping_fold():
    rows, [entry] = np.arange(12), installed().find("regression")
    splits = [(rows[6:], rows[:6]), (np.r_[0:3, 9:12], rows[3:9])]
    folds = Folds(entry.item(), Rows(rows[:, None], 1.0 * rows, None, {}), splits, 0, seconds=np.inf)
    assert [folds.held_out.y[train].tolist() for train, _ in folds.inner(2)] == [[6, 7, 8], [0, 1, 2]]


def test_ctrl_c_while_committees_are_formed_keeps_the_best(enter, monkeypatch):
    def interrupted(*_):
        monkeypatch.setattr(contest, "with_proposals", proposals.with_proposals)
        raise KeyboardInterrupt

    enter("regression", ["linear"], cost=lambda rows: 1)
    monkeypatch.setattr(contest, "with_proposals", interrupted)
    with pytest.warns(UserWarning, match="interrupted"):
        table = compare("regression", *make_friedman1(40, 5, random_state=0), cv=2, budget=2.2)
    assert table.attrs["winner"] == "regression(linear)"


def test_a_misspelt_metric_is_named_even_if_some_pipelines_were_not_reached(enter):
    enter("regression", ["linear", "ridge", "DummyRegressor"], cost=lambda rows: 2)
    with pytest.warns(UserWarning, match="no winner.*did you mean 'rmse'"):
        compare("regression", *make_friedman1(40, 5, random_state=0), scoring="rmsee", budget=3)


def test_the_users_learner_is_reached_when_time_is_short(enter):
    enter("regression", [f"DummyRegressor(strategy=constant, constant={c})" for c in range(8)])
    X, y = make_friedman1(40, 5, random_state=0)
    table = compare("regression", X, y, learners={"mine": LinearRegression()}, budget=2, random_state=0)
    assert "not reached" in set(table.note)
    assert table.attrs["winner"] == "regression(mine)"


@pytest.mark.parametrize("name", ["svm", "forest"])
def test_the_ends_of_ranges_can_be_read(name):
    [learner], [kind] = installed().find(name), installed().find("regression")
    survey = Survey(n_features=150, spread=7 / 3, target_spread=13 / 7)
    for bounds in learner.item.search_ranges(kind.item(), survey).values():
        assert max(len(str(value_at(bounds, end))) for end in (0, 1)) < 8


def test_a_range_may_span_all_magnitudes():
    bounds = Range(1e-300, 1e300)
    assert (value_at(bounds, 0.5), share_of(bounds, 1.0)) == (1, pytest.approx(0.5))


@pytest.mark.parametrize("cv", [KFold(2), [(np.arange(200), np.arange(200, 400))]])
@pytest.mark.parametrize(("signal", "is_tied"), [(1, False), (0.1, True)])
def test_with_few_folds_the_rows_tell_the_winner_from_a_constant(enter, cv, signal, is_tied):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 1)) * np.repeat([1, 2], 200)[:, None]
    y = signal * X[:, 0] + 2 * rng.normal(size=400)
    enter("regression", ["linear"])
    table = compare("regression", X, y, cv=cv, budget=5, random_state=0)
    assert table.tied[table.role == "baseline"].item() == is_tied


@pytest.mark.parametrize("start", ["sets", "abstain(cost=0.2)", "abstain(risk=0.1)"])
def test_a_kind_enters_only_lines_that_give_what_it_needs(start):
    assert not contenders(start, parse(start).kind, Survey(n_classes=300, is_sparse=True), None).refused
