"""Files of every format. They must open in every later release: add to them, and never rewrite them."""

import json
from pathlib import Path

import numpy as np
import pytest
from recording import SCIKIT_LEARN, check, manifest, unmet_pins
from run_command import run

from redcomp import load

FOLDER = Path(__file__).parent / "format_1"
RECORD = json.loads((FOLDER / "answers.json").read_text(encoding="utf-8"))
FILES = sorted(FOLDER.parent.glob("format_*/scikit-learn-*/*.redcomp"))
each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: "/".join(path.parts[-3:]))


def skip_if_pinned_to_another_version(path):
    assert f"format_{manifest(path)['format']}" in path.parts
    if "xgboost" in manifest(path)["pipeline"]:  # format 1 does not pin it for a multiclass leaf
        pytest.importorskip("xgboost")
    if unmet := unmet_pins(path):
        pytest.skip(f"it holds estimators of {' and '.join(unmet)}")


@pytest.mark.parametrize("name", RECORD["models"])
def test_each_kind_gives_the_labels_that_it_gave(name):
    path, expected = FOLDER / f"{name}.redcomp", RECORD["models"][name]
    skip_if_pinned_to_another_version(path)
    found = np.asarray(load(path).predict(np.array(RECORD["X"]), **expected["metadata"]))
    if found.dtype.kind == "f":
        np.testing.assert_allclose(found, np.array(expected["labels"], dtype=float), rtol=1e-9, atol=1e-12)
    else:
        assert found.tolist() == expected["labels"]


def test_a_model_from_the_command_line_prepares_columns_as_it_did():
    outcome = run("predict", FOLDER / "prepared.redcomp", FOLDER / "prepared.csv")
    assert outcome.out.splitlines() == RECORD["prepared"]


@each_file
def test_it_gives_the_answers_that_it_gave(path):
    skip_if_pinned_to_another_version(path)
    check(path)


@each_file
def test_saving_it_again_keeps_the_answers(path, tmp_path):
    skip_if_pinned_to_another_version(path)
    check(path, resave_in=tmp_path)


def test_estimator_leaves_are_not_all_skipped():
    if SCIKIT_LEARN not in ("1.8", "1.9", "1.10"):
        pytest.skip(f"format 1 was never written with scikit-learn {SCIKIT_LEARN}")
    path = FOLDER / f"scikit-learn-{SCIKIT_LEARN}" / "frame_tree.redcomp"
    assert manifest(path)["pinned"] == ["scikit-learn"]
    assert not unmet_pins(path)
    check(path)


@pytest.mark.parametrize("name", ["penalty", "c"])
def test_arguments_that_scikit_learn_deprecates_are_never_skipped(name):
    assert manifest(FOLDER / "scikit-learn-1.8" / f"{name}.redcomp")["pinned"] == []


def test_a_schema_of_format_1_orders_its_columns():
    """`drift --train` fits new models under it, and some learners take their columns in that order."""
    schema = load(FOLDER / "prepared.redcomp").stack_.preparation.schema
    assert schema.order == schema.features
