"""A plugin written for 0.1.0 works unchanged, and so do the files that 0.1.0 saved with it.

Run as a script with 0.1.0 installed, once with each scikit-learn and the oldest first, this
adds the records that are missing.
"""

import json
import tempfile
from pathlib import Path

import pytest
from installing import installed
from recording import (
    TRAINING,
    Case,
    Command,
    answers,
    assert_same,
    check,
    manifest,
    record_missing,
    recorded,
    unmet_pins,
    write_csv,
)
from run_command import report

from redcomp.testing import check_stage

PLUGIN = Path(__file__).parent / "released_plugin"
MODELS, REPORTS = PLUGIN / "format_1", PLUGIN / "reports.json"
FILES = sorted(MODELS.glob("*/*.redcomp"))

# Ridge has one exact solution, so a refit does not depend on where a solver stops.
CASES = {
    "arcs": Case("cyclic(period=6) -> binary(ridge)", "hour"),
    "bagged_arcs": Case("cyclic(period=6) -> bagging(members=3) -> arcs -> ridge", "hour"),
    "ladder": Case("ladder -> ridge"),
    "each_or_not": Case("each_or_not -> ridge"),
    "splits": Case("splits(times=7) -> ridge"),
    "promising": Case("promising -> ridge"),
    "challenge": Case("challenge -> tree(max_depth=1)"),
    "cuts": Case("share -> binary(ridge)", "share"),
    "prior": Case("ovr -> prior", trusted=("redcomp_released.tutorial.Priors",)),
    "plane": Case("csoaa -> plane", "costs"),
    "panel": Case("panel -> plane", "amount", metadata={"groups": "query"}),
    "command_cyclic": Command("cyclic(period=6) -> ridge", "--target hour"),
    "command_panel": Command("panel -> plane", "--target amount --group query"),
}
COMMANDS = {
    "evaluate_cyclic": ("evaluate", CASES["command_cyclic"]),
    "evaluate_panel": ("evaluate", CASES["command_panel"]),
    "compare_stages": ("compare", Command("{splits(times=3), ladder} -> {ridge, prior}", "--target label")),
    "compare_panel": (
        "compare",
        Command("panel -> {plane, ridge(alpha=50)}", "--target amount --group query"),
    ),
}


def figures(command, case, folder):
    """What a command reports, less its timings and wording."""
    data = write_csv(folder, case.inputs()["columns"], TRAINING)
    found = report(command, case.pipeline, data, *case.options.split(), "--cv", 3)
    if command == "evaluate":
        return {key: found[key] for key in ("pipeline", "metrics", "lower_is_better")} | {
            "std": [list(pair) for pair in found["std"].items()]
        }
    standings = {row["pipeline"]: {key: row[key] for key in ("score", "std")} for row in found["standings"]}
    return {"standings": standings} | {key: found[key] for key in ("winner", "metric", "lower_is_better")}


@pytest.fixture(scope="module", autouse=True)
def plugin():
    with installed(PLUGIN):
        yield


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_its_files_give_the_answers_that_they_gave(path, tmp_path):
    assert manifest(path)["format"] == 1
    if unmet := unmet_pins(path):
        pytest.skip(f"it holds estimators of {' and '.join(unmet)}")
    check(path)
    check(path, resave_in=tmp_path)


@pytest.mark.parametrize("name", CASES)
def test_a_new_fit_gives_the_answers_that_it_gave(name, tmp_path):
    case, path = CASES[name], tmp_path / "model.redcomp"
    expected = recorded(MODELS / "scikit-learn-1.8" / f"{name}.redcomp")["answers"]
    assert_same(answers(case.write(path), case.inputs(), path), expected)


@pytest.mark.parametrize(
    "stage", ["arcs", "ladder", "within", "each_or_not", "splits", "promising", "challenge", "cuts"]
)
def test_its_stages_pass_their_check(stage):
    check_stage(stage)


def test_a_false_claim_still_fails_the_check():
    with pytest.raises(AssertionError, match=r"bound|claim|guarantee"):
        check_stage("promising(boast=2)")


@pytest.mark.parametrize("name", COMMANDS)
def test_commands_report_what_they_did(name, tmp_path):
    assert_same(figures(*COMMANDS[name], tmp_path), json.loads(REPORTS.read_text(encoding="utf-8"))[name])


if __name__ == "__main__":
    with installed(PLUGIN), tempfile.TemporaryDirectory() as scratch:
        record_missing(CASES, MODELS)
        if not REPORTS.exists():
            reports = {name: figures(*command, scratch) for name, command in COMMANDS.items()}
            REPORTS.write_text(json.dumps(reports, indent=1) + "\n", encoding="utf-8")
