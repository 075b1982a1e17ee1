"""`redcomp why`."""

import numpy as np
import pandas as pd
import pytest
from run_command import report, run
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from redcomp import Reduction, save


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The size decides the pet. One name holds a terminal's command, and one Rich's markup."""
    folder, rng = tmp_path_factory.mktemp("why"), np.random.default_rng(0)
    size = np.arange(60) % 3
    frame = pd.DataFrame({"tag": [f"t{n}" for n in range(60)], "[bold]size": size + rng.random(60) / 9})
    frame = frame.assign(
        colour=rng.choice(["red", "blue"], 60), pet=np.array(["cat", "dog", "\x1b[2Jeel"])[size]
    )
    frame.to_csv(data := folder / "pets.csv", index=False)
    model = folder / "m.redcomp"
    assert run("fit", "ovo -> logistic", data, "--target", "pet", "--id", "tag", "-o", model).status == 0
    return model, data, frame


def test_columns_are_scored_where_there_are_targets(files, tmp_path):
    model, data, frame = files
    found = report("why", model, data)
    assert [each["column"] for each in found["columns"]] == ["[bold]size", "colour"]
    assert (found["measure"], found["score"]) == ("fall in accuracy", 1)
    assert found["columns"][0]["effect"] == pytest.approx(2 / 3, abs=0.1)
    for changed, note in (frame.drop(columns="pet"), ""), (frame.assign(pet=""), "column 'pet' is empty"):
        changed.to_csv(tmp_path / "new.csv", index=False)
        outcome = run("why", model, tmp_path / "new.csv")
        assert "share of answers that change" in outcome.out
        assert "[bold]size" in outcome.out
        assert note in outcome.err


def test_a_row_is_a_line_of_the_file(files):
    model, data, frame = files
    found = report("why", model, data, "--row", 3)
    assert (found["kept"], found["answer"], found["targets"]) == ({"tag": "t1"}, *[{"pet": "dog"}] * 2)
    assert {each["question"]: each["answer"] for each in found["tree"]["asked"]}["cat or dog"] == "dog"
    first = found["columns"][0]
    assert (first["column"], float(first["value"])) == ("[bold]size", frame["[bold]size"][1])
    text = run("why", model, data, "--row", 3).out
    assert "  cat or dog: dog (0." in text
    assert "\x1b" not in text


def test_a_rows_effects_are_those_of_a_linear_model(tmp_path):
    X = np.random.default_rng(0).normal(size=(30, 2))
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(y=X @ [2, -5])
    frame.to_csv(data := tmp_path / "d.csv", index=False)
    for features in X, frame[["a", "b"]]:
        fitted = make_pipeline(StandardScaler(), Reduction("regression -> ridge(alpha=1e-9)"))
        save(fitted.fit(features, frame.y), model := tmp_path / "m.redcomp")
        found = report("why", model, data, "--row", 2, "--target", "y")
        effects = [each["effect"] for each in sorted(found["columns"], key=lambda each: each["column"])]
        np.testing.assert_allclose(effects, [2, -5] * (X[0] - X[1:].mean(axis=0)), rtol=1e-5)
    assert report("why", model, data, "--target", "y")["columns"][0]["column"] == "b"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ["--row", 1],
            "has no row 1; rows are numbered as its lines or records are, and they run from 2 to 61",
        ),
        (["--target", "pat"], "has no column 'pat'"),
        (["--budget", 0], "--budget takes a number of seconds above 0"),
        (["--budget", 1e-9], "raise --budget"),
        (["--column", "cost=colour"], "multiclass takes no --cost"),
    ],
)
def test_mistakes_name_their_cause(files, options, message):
    outcome = run("why", *files[:2], *options)
    assert outcome.status == 2
    assert message in outcome.err


def test_one_row_can_be_traced_but_not_shuffled(files, tmp_path):
    model, _, frame = files
    frame[:1].to_csv(data := tmp_path / "one.csv", index=False)
    assert "--row 2" in run("why", model, data).err
    assert "give a file with other rows" in run("why", model, data, "--row", 2).out


def test_a_row_is_traced_through_a_stage_that_asks_what_its_model_offers(files, tmp_path):
    _, data, _ = files
    pipeline, model = "multiclass -> maximize -> temper -> ovr -> ridge", tmp_path / "m.redcomp"
    assert run("fit", pipeline, data, "--target", "pet", "--id", "tag", "-o", model).status == 0
    assert report("why", model, data, "--row", 2)["answer"] == {"pet": "cat"}
