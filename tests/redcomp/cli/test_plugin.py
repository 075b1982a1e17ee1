import json
import runpy
from pathlib import Path

import pytest
from installing import command, installed


@pytest.fixture
def plugin(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: command(capsys, "plugin", *arguments)


@pytest.mark.parametrize("typed", ["my_stage", "My-Stage", "redcomp-my-stage"])
def test_new_writes_a_package_and_says_what_next(plugin, typed):
    status, output = plugin("new", typed)
    assert status == 0
    written = {path.name for path in Path(typed).iterdir()}
    assert written == {"pyproject.toml", "redcomp_my_stage.py", "test_my_stage.py"}
    assert f"pip install --editable ./{typed}\n  redcomp plugin check my_stage" in output


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "cannot name a plugin") for name in ["", "2nd", "a b", "a/b", "a.b", "a__b", "a_", "né"]),
        ("none", "is a value"),
        ("One-Vs-Rest", "taken by the stage ovr"),
        ("binary", "taken by the kind binary"),
        ("SVC", "taken by the learner SVC"),
        ("plugins", "taken by the module redcomp_plugins"),
    ],
)
def test_new_refuses_a_name_and_writes_nothing(plugin, tmp_path, name, cause):
    status, output = plugin("new", name)
    assert status == 2
    assert cause in output
    assert list(tmp_path.iterdir()) == []


def test_new_leaves_an_existing_folder_alone(plugin):
    Path("mine").mkdir()
    Path("mine/pyproject.toml").write_text("precious")
    status, output = plugin("new", "mine")
    assert status == 2
    assert "mine already exists" in output
    assert [path.read_text() for path in Path("mine").iterdir()] == ["precious"]


@pytest.mark.parametrize("name", ["mine", "redcomp-mine"])
def test_check_passes_a_new_stage_or_its_package(plugin, tmp_path, name):
    plugin("new", "mine")
    with installed(tmp_path / "mine"):
        status, output = plugin("check", name, "--json")
    report = json.loads(output)
    assert (status, report["passed"]) == (0, True)
    assert [(stage["stage"], bool(stage["checks"])) for stage in report["stages"]] == [("mine", True)]


@pytest.mark.parametrize(("role", "n_stages"), [("stage", 1), ("kind", 1), ("learner", 0)])
def test_a_template_passes_its_own_tests_and_its_checks(plugin, tmp_path, role, n_stages):
    assert plugin("new", "mine", *[f"--{role}"] * (role != "stage"))[0] == 0
    with installed(tmp_path / "mine"):
        tests = [test for name, test in runpy.run_path("mine/test_mine.py").items() if name[:5] == "test_"]
        assert [test() for test in tests] == [None, None]
        alone, whole = (json.loads(plugin("check", name, "--json")[1]) for name in ("mine", "redcomp-mine"))
    assert (whole["passed"], len(whole["stages"])) == (True, n_stages)
    assert [result[role] for result in whole[f"{role}s"]] == ["mine"]
    assert alone[f"{role}s"] == whole[f"{role}s"]


def test_new_writes_one_thing_at_a_time(plugin, tmp_path):
    assert plugin("new", "mine", "--kind", "--learner")[0] == 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("option", "old", "new"),
    [
        ("--kind", "name, defaults", "losses = ('eror',)\n    name, defaults"),
        ("--learner", "Classifier", "Clasifier"),
    ],
)
def test_check_fails_a_package_whose_kind_or_learner_is_faulty(plugin, tmp_path, option, old, new):
    plugin("new", "mine", option)
    source = Path("mine/redcomp_mine.py")
    source.write_text(source.read_text().replace(old, new))
    with installed(tmp_path / "mine"):
        status, output = plugin("check", "redcomp_mine")
    assert (status, output.splitlines()[0]) == (1, "mine: FAILED")


def test_check_shows_the_counter_example_to_a_false_claim(plugin, tmp_path):
    plugin("new", "mine")
    source = Path("mine/redcomp_mine.py")
    source.write_text(source.read_text().replace("linear(k,", "linear(k / 2,"))
    with installed(tmp_path / "mine"):
        status, output = plugin("check", "redcomp_mine")
        json_status, as_json = plugin("check", "mine", "--json")
    report = json.loads(as_json)
    assert (status, json_status, report["passed"]) == (1, 1, False)
    assert output.startswith("mine: FAILED\n")
    assert "bound" in output
    assert report["stages"][0]["message"].splitlines()[-1] in output


@pytest.mark.parametrize("name", ["no_such_stage", "quantile(q=2)", "svm(D=1)", "costing(draws=0)"])
def test_check_treats_a_wrong_name_or_argument_as_a_mistake(plugin, name):
    status, output = plugin("check", name)
    assert status == 2
    assert output.startswith("error: ")
