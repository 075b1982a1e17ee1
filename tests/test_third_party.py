"""The example plugin passes its own tests, and the tutorial works at each of its steps."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from installing import command, installed
from sklearn.datasets import load_wine

from redcomp import Reduction

ROOT = Path(__file__).parent.parent
TUTORIAL = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL)
SESSIONS = [place for place, (language, _) in enumerate(BLOCKS) if language == "console"]


def test_example_package_passes_its_own_tests():
    folder = ROOT / "examples" / "third_party"
    with installed(folder) as paths:
        done = subprocess.run(
            [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", "pyproject.toml"],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
            capture_output=True,
            encoding="utf-8",
        )
    assert done.returncode == 0, done.stdout + done.stderr


def test_example_package_is_checked_by_its_name(capsys):
    with installed(ROOT / "examples" / "third_party"):
        status, output = command(capsys, "plugin", "check", "redcomp-extras")
    assert status == 0, output
    assert re.findall(r"^\S.*", output, re.MULTILINE) == ["arcs: passed", "ladder: passed"]


def follow_tutorial(blocks, folder):
    for name, wanted in {"mine.py": "python", "pyproject.toml": "toml"}.items():
        text = "\n\n".join(source for language, source in blocks if language == wanted)
        (folder / name).write_text(text, encoding="utf-8")
    return installed(folder)


@pytest.mark.parametrize("place", SESSIONS)
def test_tutorial_commands_work_with_the_code_so_far(place, tmp_path, capsys):
    with follow_tutorial(BLOCKS[:place], tmp_path):
        for typed, shown in re.findall(r"^\$ redcomp (.*)\n([^$]*)", BLOCKS[place][1], re.MULTILINE):
            status, output = command(capsys, *shlex.split(typed))
            assert status == (1 if "FAILED" in shown else 2 if "at least" in shown else 0), output
            assert shown.removeprefix("...").strip() in output


def test_tutorial_learner_answers_the_same_fused_or_not(tmp_path):
    X, y = load_wine(return_X_y=True)
    weight = np.random.default_rng(0).random(len(y))
    with follow_tutorial(BLOCKS, tmp_path):
        fused, ordinary = (
            Reduction("ovr -> prior", fuse=fuse).fit(X, y, sample_weight=weight).predict_proba(X)
            for fuse in (True, False)
        )
    np.testing.assert_allclose(fused, ordinary)
    np.testing.assert_allclose(fused[0], np.bincount(y, weight) / weight.sum())
