"""Files that format 1 wrote. They must open in every later release: add to them, and never rewrite them."""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from run_command import run

from redcomp import load
from redcomp._model.storage.archive import read_manifest

FOLDER = Path(__file__).parent / "format_1"
RECORD = json.loads((FOLDER / "answers.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", RECORD["models"])
def test_it_gives_the_answers_that_it_gave(name):
    path, expected = FOLDER / f"{name}.redcomp", RECORD["models"][name]
    manifest = read_manifest(path)
    assert manifest["format"] == 1
    if any(version(n).split(".")[:2] != manifest["versions"][n].split(".")[:2] for n in manifest["pinned"]):
        with pytest.raises(ValueError, match="install scikit-learn=="):
            load(path)
        return
    found = np.asarray(load(path).predict(np.array(RECORD["X"]), **expected["metadata"]))
    if found.dtype.kind == "f":
        np.testing.assert_allclose(found, np.array(expected["labels"], dtype=float), rtol=1e-9, atol=1e-12)
    else:
        assert found.tolist() == expected["labels"]


def test_a_model_from_the_command_line_prepares_columns_as_it_did():
    outcome = run("predict", FOLDER / "prepared.redcomp", FOLDER / "prepared.csv")
    assert outcome.out.splitlines() == RECORD["prepared"]
