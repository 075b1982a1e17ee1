"""A wheel holds the whole product, and works far from the checkout. `make test-wheel` runs these."""

import json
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
    for name in ("pyproject.toml", "README.md", "LICENSE"):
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
        for pattern in ("*.py", "*.lark", "py.typed")
        for path in (ROOT / folder).rglob(pattern)
    }
    assert {"redcomp/py.typed", "redcomp_grammars/pipeline.lark"} <= expected
    with zipfile.ZipFile(wheel) as archive:
        assert expected - set(archive.namelist()) == set()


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
