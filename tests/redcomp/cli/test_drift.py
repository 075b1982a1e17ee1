"""The note of `predict` on broken input, and `redcomp drift`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from run_command import report, run
from scipy import stats
from sklearn.metrics import roc_auc_score

from redcomp import Reduction, load, save
from redcomp._cli import reader
from redcomp._model.inputs import Rows
from redcomp._search.telling_apart import _auc
from redcomp._tables.columns import read_columns
from redcomp._tables.drift.faults import faults
from redcomp._tables.drift.sample import Sample
from redcomp._tables.frames import table_from_frame
from redcomp._tables.preparation.gauges import GAP
from redcomp._tables.table import Request

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
WORDS = ["late", "parcel", "refund", "thanks", "broken", "zebra", "invoice", "again"]


def customers(n, seed, since="2023-01-01"):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, n),
            "income": rng.lognormal(10, 1.5, n).round(),
            "celsius": rng.normal(18, 5, n).round(1),
            "claims": rng.exponential(300, n).round() * (rng.random(n) < 0.2),
            "bonus": np.where(rng.random(n) < 0.2, rng.random(n).round(2), np.nan),
            "plan": rng.choice(["basic", "plus", "pro"], n, p=[0.7, 0.2, 0.1]),
            "joined": pd.Timestamp(since) + pd.to_timedelta(rng.integers(0, 365, n), "D"),
            "y": rng.choice(["stay", "go"], n),
        }
    )


def written(frame, path):
    frame.to_csv(path, index=False)
    return path


def typed(model, frame):
    preparation = model.stack_.preparation
    return preparation.summary, read_columns(table_from_frame(frame, Request(), {}), preparation.schema)


def broken(model, frame):
    summary, columns = typed(model, frame)
    return faults(summary, summary.count(columns))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drift")
    train = written(customers(1000, 0), folder / "train.csv")
    assert run("fit", "binary(logistic)", train, "--target=y", "-o", folder / "m.redcomp").status == 0
    return folder / "m.redcomp", train


@pytest.fixture(scope="module")
def model(files):
    return load(files[0])


@pytest.mark.parametrize("order", [None, "age", "income", "claims", "bonus", "plan", "joined"])
def test_no_part_of_an_ordinary_file_is_broken_however_it_is_sorted(model, order):
    frame = customers(800, 1, since="2026-01-01")
    summary, columns = typed(model, frame.sort_values(order) if order else frame)
    for size in (1, 2, 5, 20, 100, 800):
        for start in np.linspace(0, 800 - size, 5, dtype=int):
            assert not faults(summary, summary.count(columns[start + np.arange(size)]))


@pytest.mark.parametrize(
    "planted",
    [
        {"age": np.nan},
        {"age": lambda f: f.age.where(f.index % 4 == 0)},
        {"age": 0},
        {"age": 40},
        {"age": lambda f: -f.age},
        {"income": lambda f: f.income * 100},
        {"income": lambda f: f.income / 100},
        {"claims": lambda f: f.claims * 1000},
        {"celsius": lambda f: f.celsius * 1.8 + 32},
        {"plan": ""},
        {"plan": lambda f: f.plan.str[:2]},
        {"plan": lambda f: f.plan.replace({"basic": "pro", "pro": "basic"})},
        {"joined": pd.NaT},
        {"age": lambda f: f.income, "income": customers(200, 2).age},
    ],
)
def test_a_planted_fault_is_found_in_its_column_alone(model, planted):
    assert set(broken(model, customers(200, 2).assign(**planted))) == set(planted)


def test_a_long_chunk_is_thinned_and_keeps_its_shares(model):
    frame = customers(30_000, 3).assign(age=lambda f: f.age.where(f.index % 5 == 0))
    summary, columns = typed(model, frame)
    counts = summary.count(columns)
    assert (counts.step > 1, list(faults(summary, counts))) == (True, ["age"])
    assert counts.events[GAP, 0] == pytest.approx(24_000, rel=0.05)


def test_texts_vectors_and_counters(tmp_path):
    def frame(seed, first):
        rng = np.random.default_rng(seed)
        said = [" ".join(rng.choice(WORDS, rng.integers(3, 12))) for _ in range(200)]
        return pd.DataFrame(
            {"said": said, "at": list(rng.normal(size=(200, 4))), "week": first + np.arange(200) // 10}
        )

    fitted = Reduction("binary(logistic)", prepare={"text": "said"}).fit(frame(0, 1), np.arange(200) % 2)
    save(fitted, tmp_path / "m.redcomp")
    model, new = load(tmp_path / "m.redcomp"), frame(1, 500)
    assert "zebra" not in repr(model.stack_.preparation.summary.to_state())
    assert not broken(model, new)
    assert set(broken(model, new.assign(said="none", at=new["at"] * 100))) == {"said", "at"}


def test_predict_gives_one_note_for_all_chunks_and_says_nothing_twice(files, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_MOST_ROWS", 40)
    frame = customers(120, 4).assign(age=np.nan, income=lambda f: f.income * 1000, plan="gold")
    outcome = run("predict", files[0], written(frame, tmp_path / "new.csv"))
    [note] = [line for line in outcome.err.splitlines() if "redcomp drift" in line]
    assert "2 columns look broken: 'age' is empty in 100% of cells (0% in training); 'income' is from" in note
    assert outcome.err.count("'plan'") == 1
    assert len(outcome.out.splitlines()) == 121


def test_drift_ranks_the_columns_and_its_distance_is_smirnov_s(files, tmp_path):
    frame = customers(600, 5, since="2025-01-01").assign(age=np.nan, celsius=lambda f: f.celsius + 4)
    path = written(frame, tmp_path / "new.csv")
    columns = report("drift", files[0], path)["columns"]
    assert [each["column"] for each in columns[:3]] == ["age", "celsius", "joined"]
    assert [each["verdict"] for each in columns] == ["broken", "shifted", "later", *["same"] * 4]
    exact = stats.ks_2samp(customers(1000, 0).celsius, frame.celsius).statistic
    assert columns[1]["distance"] + columns[1]["noise"] == pytest.approx(exact, abs=0.02)
    assert columns[1]["now"]["typical"]["median"] == pytest.approx(frame.celsius.median(), abs=0.1)


def test_a_few_rows_prove_no_column_the_same(files, tmp_path):
    columns = report("drift", files[0], written(customers(3, 5), tmp_path / "new.csv"))["columns"]
    assert {each["verdict"] for each in columns} == {"unclear"}


def test_a_user_s_text_stays_text(tmp_path):
    frame = pd.DataFrame({"[red]a\x1b": ["x\x1b[2J", "y"] * 20, "b": np.arange(40) % 7})
    save(Reduction("binary(logistic)", prepare=True).fit(frame, np.arange(40) % 2), tmp_path / "m.redcomp")
    shown = run("drift", tmp_path / "m.redcomp", written(frame, tmp_path / "new.csv")).out
    assert "[red]a\\x1b" in shown
    assert "\x1b" not in shown


def test_the_auc_is_scikit_learn_s():
    class Given:
        decision_function = staticmethod(np.asarray)

    y = np.arange(200) % 2
    scores = (np.random.default_rng(0).normal(size=200) + y).round()
    assert _auc(Given, Rows(scores, y, None, {}))[0] == pytest.approx(roc_auc_score(y, scores))


def test_old_rows_are_told_from_new_by_the_column_that_moved_and_not_by_dates(files, tmp_path):
    frame = customers(300, 6, since="2025-01-01")
    same, moved = (
        report("drift", files[0], written(each, tmp_path / "new.csv"), "--train", files[1])["old_against_new"]
        for each in (frame, frame.assign(celsius=frame.celsius + 5))
    )
    assert same["interval"][0] < 0.5 < same["interval"][1]
    assert moved["interval"][0] < stats.norm.cdf(0.5**0.5) < moved["interval"][1]  # one deviation apart
    assert moved["columns"][0]["column"] == "celsius"


@pytest.mark.parametrize("source", ["frame", "array", pytest.param("stream", marks=pytest.mark.long)])
def test_a_model_with_no_summary_needs_its_training_file(tmp_path, source):
    old, path = customers(200, 7)[["age", "income", "y"]], tmp_path / "m.redcomp"
    train, X = written(old, tmp_path / "train.csv"), old[["age", "income"]] / 1000
    new = written(customers(15, 8)[["age", "income"]].assign(age=lambda f: -f.age), tmp_path / "new.csv")
    if source == "stream":
        assert run("learn", "binary(online)", train, "--target=y", "-o", path).status == 0
    else:
        save(Reduction("binary(logistic)").fit(X if source == "frame" else X.to_numpy(), old.y), path)
    refused = run("drift", path, new)
    assert (refused.status, "--train FILE" in refused.err) == (2, True)
    first = report("drift", path, new, "--train", train, "--keep=y")["columns"][0]
    assert (first["column"], first["verdict"]) == ("x0" if source == "array" else "age", "broken")


def test_the_sample_is_bounded_and_even(model):
    _, columns = typed(model, customers(30_000, 9).assign(age=np.arange(30_000)))
    sample = Sample(np.random.default_rng(0))
    for rows in np.split(np.arange(30_000), 6):
        sample.add(columns[rows])
    assert len(sample.rows) == 10_000
    assert stats.kstest(sample.rows.numbers[:, 0] / 30_000, "uniform").pvalue > 0.01


@pytest.mark.long
@pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not beside the checkout")
@pytest.mark.parametrize(
    ("name", "target"), [("soybean", "class"), ("hypothyroid", "Class"), ("german_credit", "class")]
)
def test_real_test_files_and_their_parts_are_not_broken(tmp_path, name, target):
    path, test = tmp_path / "m.redcomp", DATA / f"{name}.test.csv"
    run("fit", "multiclass(tree)", DATA / f"{name}.train.csv", "--target", target, "-o", path)
    assert "broken" not in run("predict", path, test).err
    summary, columns = typed(load(path), pd.read_csv(test, keep_default_na=False, na_values=[""]))
    for size in (5, 20, 100):
        for start in range(0, len(columns) - size, size):
            assert not faults(summary, summary.count(columns[start + np.arange(size)]))
