import subprocess
import sys

import pytest
from run_command import report, run
from sklearn.datasets import load_iris
from sklearn.metrics import accuracy_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from redcomp._cli.output import print_json, print_table


@pytest.fixture
def iris(tmp_path):
    frame = load_iris(as_frame=True).frame
    frame.to_csv(tmp_path / "iris.csv", index=False)
    return tmp_path / "iris.csv"


def test_help_imports_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "redcomp", "--help"], capture_output=True, text=True
    )
    assert "evaluate" in done.stdout
    assert "typer" in done.stderr
    assert "sklearn" not in done.stderr
    assert "pandas" not in done.stderr


def test_a_weighted_test_score_matches_scikit_learn(tmp_path):
    frame = load_iris(as_frame=True).frame.assign(w=[1, 2, 3] * 50)
    train, test = frame[::2], frame[1::2]
    train.to_csv(tmp_path / "a.csv", index=False)
    test.iloc[:, ::-1].to_csv(tmp_path / "b.csv", index=False)
    options = ["--target", "target", "--weight", "w", "--drop", "petal*", "--test", tmp_path / "b.csv"]
    found = report("evaluate", "multiclass(svm(gamma=1))", tmp_path / "a.csv", *options)
    scale = StandardScaler().fit(train.iloc[:, :2]).transform
    model = SVC(gamma=1).fit(scale(train.iloc[:, :2]), train.target, train.w)
    expected = accuracy_score(test.target, model.predict(scale(test.iloc[:, :2])), sample_weight=test.w)
    assert found["metrics"]["accuracy"] == pytest.approx(expected)


def test_row_costs_are_charged(tmp_path):
    path = tmp_path / "d.csv"
    path.write_text("x,y,c\n1,a,1\n1,a,1\n1,a,1\n1,b,9\n")
    found = report("evaluate", "asymmetric -> tree", path, "--target", "y", "--cost", "c", "--test", path)
    assert found["metrics"]["mean_cost"] == 3 / 4


def test_cross_validation_repeats_and_follows_the_seed(iris):
    command = ("evaluate", "ovr -> logistic", iris, "--target", "target")
    first = report(*command)
    assert first["n_folds"] == 5
    assert first["metrics"] == report(*command)["metrics"] != report(*command, "--seed", 1)["metrics"]
    assert "3-fold" in run(*command, "--cv", 3).out


def test_a_warning_is_one_note(iris):
    outcome = run("evaluate", "ovr -> logistic(max_iter=1)", iris, "--target", "target")
    assert outcome.status == 0
    how_it_was_read, warning = outcome.err.splitlines()
    assert how_it_was_read.startswith("note: read ")
    assert warning.startswith("note: lbfgs failed to converge")


@pytest.mark.parametrize(
    ("pipeline", "options", "message"),
    [
        ("ovo -> forrest", "--target target", "did you mean 'forest'"),
        ("ovo", "--target tagret", "did you mean 'target'"),
        ("ovo", "", "--target"),
        ("ovo", "--labels 3", "first:N"),
        ("ovo", "--target target --test absent.csv", "absent.csv: No such file"),
        ("ovo", "--target target --test a --cv 2", "keep one"),
        ("ovo", "--target target --cost c", "takes no --cost"),
        ("ovo -> MultinomialNB", "--target target", "Negative values"),
        ("multiclass-", "--target target", "Quote the pipeline"),
    ],
)
def test_a_mistake_is_one_message(iris, pipeline, options, message):
    outcome = run("evaluate", pipeline, iris, *options.split())
    assert (outcome.status, outcome.out, outcome.err.count("error: ")) == (2, "", 1)
    assert message in outcome.err


@pytest.mark.parametrize("command", ["evaluate multiclass-", "evaluate ovo - d.csv", "explain ovo -"])
def test_an_unquoted_pipeline_gets_a_hint(command):
    outcome = run(*command.split())
    assert outcome.status == 2
    assert "Quote the pipeline" in outcome.err


def test_explain_completes_the_plan():
    assert [step["name"] for step in report("explain", "ovo -> svm")["steps"]] == ["ovo", "svm"]
    assert run("explain", "ovo -> svm").out.startswith("multiclass -> ovo -> binary(svm)\n")


def test_list_gives_aliases_and_plugins():
    ovr = next(stage for stage in report("list")["stages"] if stage["name"] == "ovr")
    assert "oaa" in ovr["aliases"]
    assert ovr["plugin"] == "redcomp"
    assert "filter_tree" in run("list").out


def test_examples_are_listed_and_run():
    assert "three_routes" in [example["name"] for example in report("example")["examples"]]
    outcome = run("example", "three-routes")
    assert outcome.status == 0
    assert outcome.out
    assert "did you mean 'three_routes'" in run("example", "three_route").err


def test_output_keeps_text_and_has_no_nan(capsys):
    print_table(["name"], [["[bold]x[/bold]"]])
    print_json({"a": [float("nan")]})
    out = capsys.readouterr().out
    assert "[bold]x[/bold]" in out
    assert "null" in out
