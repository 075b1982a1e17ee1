"""A wheel holds the whole product, and works far from the checkout. `make test-wheel` runs these."""

import importlib.metadata
import json
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from sklearn.datasets import load_iris

pytestmark = pytest.mark.wheel

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
FOLDERS = PROJECT["tool"]["setuptools"]["package-dir"]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, since setuptools would pack whatever an earlier build left in the checkout."""
    source = tmp_path_factory.mktemp("source")
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    for folder in FOLDERS.values():
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ".", cwd=source)
    return next(source.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def scripts(wheel, tmp_path_factory):
    """The commands of a new environment, which holds the wheel and borrows this one's dependencies."""
    home = tmp_path_factory.mktemp("environment")
    venv.create(home, symlinks=True)
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    python = Path(paths["scripts"], "python")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel, cwd=home)
    # Python reads no .pth file in a folder added this way, so the editable install stays out of reach.
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return python.parent


def test_wheel_holds_every_source_file(wheel):
    expected = {
        f"{package}/{path.relative_to(ROOT / folder).as_posix()}"
        for package, folder in FOLDERS.items()
        for pattern in ("*.py", "*.in", "*.lark", "py.typed")
        for path in (ROOT / folder).rglob(pattern)
        if not path.is_relative_to(ROOT / "examples" / "third_party")
    }
    assert {"redcomp/py.typed", "redcomp_grammars/pipeline.lark"} <= expected
    with zipfile.ZipFile(wheel) as archive:
        assert expected - set(archive.namelist()) == set()
        assert [name for name in archive.namelist() if "third_party" in name] == []


@pytest.mark.parametrize("package", FOLDERS)
def test_packages_come_from_the_wheel(package, scripts, tmp_path):
    origin = run(scripts / "python", "-c", f"import {package}; print({package}.__file__)", cwd=tmp_path)
    assert Path(origin.strip()).is_relative_to(scripts.parent)


def test_examples_are_listed_and_run(scripts, tmp_path):
    assert "three_routes" in run(scripts / "redcomp", "example", cwd=tmp_path)
    assert "takes C, 45.0 minutes" in run(scripts / "redcomp", "example", "three_routes", cwd=tmp_path)


def test_evaluate_runs(scripts, tmp_path):
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    arguments = ["evaluate", "ovo -> svm", "iris.csv", "--target", "target", "--json"]
    report = json.loads(run(scripts / "redcomp", *arguments, cwd=tmp_path))
    assert report["metrics"]["accuracy"] > 0.9


MEANINGS = """
from redcomp import PipelineError, parse
from redcomp._plan.registry import installed

kinds = [entry.name for entry in installed().with_role("kind")]
names = [entry.name for entry in installed().entries if entry.builtin]
for text in [*names, *(f"{kind} -> {name}" for kind in kinds for name in names)]:
    try:
        print(text, "means", parse(text))
    except PipelineError:
        pass
"""

FUSED_AND_AUDITED = """
from unittest.mock import patch
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from redcomp import Reduction, audit

X, y = load_digits(return_X_y=True)
X, fits = X / 16, {}
for fuse in (False, True):
    with patch.object(LogisticRegression, "fit", autospec=True, side_effect=LogisticRegression.fit) as fit:
        model = Reduction("my_stage -> logistic", fuse=fuse).fit(X[:1000], y[:1000])
    fits[fuse] = fit.call_count
assert fits[False] == 10 and fits[True] <= 1, fits

tags = [{"odd" if digit % 2 else "even", "big" if digit > 4 else "small"} for digit in y]
model = Reduction("multilabel -> powerset -> my_stage -> boosting -> tree(max_depth=3)", random_state=0)
assert model.fit(X[:300], tags[:300]).score(X[:300], tags[:300]) > 0.9

model = Reduction("my_stage -> logistic").fit(X[:1000], y[:1000])
report = audit(model, X[1000:], y[1000:])
assert report.holds and 0 < report.loss <= report.bound < 1, report
assert report.costliest[0].name.endswith(" or not"), report
"""


def test_a_new_plugin_installs_and_is_a_stage_like_any_other(scripts, tmp_path):
    python, redcomp = scripts / "python", scripts / "redcomp"
    before = run(python, "-c", MEANINGS, cwd=tmp_path).splitlines()
    assert "multiclass -> binary means multiclass -> ovr -> binary(logistic)" in before

    run(redcomp, "plugin", "new", "my-stage", cwd=tmp_path)
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "./my-stage", cwd=tmp_path)
    (tmp_path / "my-stage" / "redcomp_my_stage.py").unlink()  # from here on, only the installed copy counts

    listed = json.loads(run(redcomp, "list", "--json", cwd=tmp_path))["stages"]
    assert [stage["name"] for stage in listed if stage["plugin"] == "redcomp_my_stage"] == ["my_stage"]
    assert run(python, "-c", MEANINGS, cwd=tmp_path).splitlines() == before
    run(python, "-c", FUSED_AND_AUDITED, cwd=tmp_path)
    assert "2 passed" in run(python, "-m", "pytest", "-q", cwd=tmp_path / "my-stage")


SERVED = """
import importlib.util, runpy, sys

assert not any(map(importlib.util.find_spec, ["redcomp", "sklearn", "scipy", "pandas", "onnx"]))
print(runpy.run_path(sys.argv[1])["answer"]("vehicle.onnx"))
"""


def test_a_graph_answers_where_only_onnxruntime_and_numpy_are_installed(tmp_path):
    example = ROOT / "examples" / "serving.py"
    runpy.run_path(example)["train_and_export"](tmp_path / "vehicle.onnx")
    venv.create(home := tmp_path / "environment", symlinks=True)
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    for package in map(importlib.metadata.distribution, ("onnxruntime", "numpy")):
        for top in {file.parts[0] for file in package.files} - {".."}:  # links need no network
            Path(paths["purelib"], top).symlink_to(package.locate_file(top))
    said = run(Path(paths["scripts"], "python"), "-I", "-c", SERVED, example, cwd=tmp_path)
    assert said.splitlines()[-1] == "['car', 'lorry', 'chilled van', 'lorry']"


EXTRAS = ["dask", "distributed", "lightgbm", "onnx", "onnxruntime", "skl2onnx", "xgboost"]
WITHOUT_EXTRAS = f"""
import sys
sys.modules.update(dict.fromkeys({EXTRAS}))
from redcomp._cli import main
main(sys.argv[1:])
"""


def test_the_first_commands_need_no_extra_and_the_others_name_theirs(scripts, tmp_path):
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    redcomp, data = [scripts / "python", "-c", WITHOUT_EXTRAS], ["iris.csv", "--target", "target"]
    run(*redcomp, "compare", "multiclass(ridge)", *data, "--report", "page.html", "-o", "m", cwd=tmp_path)
    assert len(run(*redcomp, "predict", "m", "iris.csv", "--memory", "8GB", cwd=tmp_path).splitlines()) == 151
    needs = {
        "lightgbm": ["explain", "binary(lightgbm)"],
        "xgboost": ["explain", "binary(xgboost)"],
        "onnx": ["export", "m", "-o", "m.onnx"],
        "dask": ["evaluate", "ovr", *data, "--memory", "8GB"],
    }
    assert needs.keys() == PROJECT["project"]["optional-dependencies"].keys() - {"dev"}
    for extra, arguments in needs.items():
        done = subprocess.run([*redcomp, *arguments], cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert (done.returncode, f"pip install 'redcomp[{extra}]'" in done.stderr) == (2, True), done.stderr
