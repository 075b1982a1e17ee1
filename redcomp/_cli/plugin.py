"""`redcomp plugin new` and `redcomp plugin check`."""

from __future__ import annotations

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Annotated, Any

import typer

from . import options
from .messages import MISTAKE
from .output import print_json

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Start a plugin, or test one.")

_FAILED = 1
_TEMPLATES = {
    "pyproject.toml": "pyproject.toml.in",
    "redcomp_$name.py": "stage.py.in",
    "test_$name.py": "test_stage.py.in",
}


@app.command()
def new(name: Annotated[str, typer.Argument(metavar="NAME", help="The new stage's name.")]) -> None:
    """Write a package with a working stage and its test, in a new folder NAME."""
    stage, folder = _free_name(name), Path(name)
    words = {
        "name": stage,
        "project": f"redcomp-{stage.replace('_', '-')}",
        "class_name": f"{stage.title().replace('_', '')}Stage",
    }
    try:
        folder.mkdir()
    except FileExistsError:
        raise ValueError(f"{folder} already exists here; choose another name, or move it away") from None
    for target, source in _TEMPLATES.items():
        text = files("redcomp._cli").joinpath("template", source).read_text(encoding="utf-8")
        path = folder / Template(target).substitute(words)
        path.write_text(Template(text).substitute(words), encoding="utf-8")
        print(f"wrote {path}")
    print(
        "\nNext, in the environment that holds redcomp:\n"
        f"  python -m pip install --editable ./{folder}\n"
        f"  redcomp plugin check {stage}\n"
        f"  redcomp explain '{stage} -> svm' --classes 10\n"
        f"Then make {folder / f'redcomp_{stage}.py'} your own reduction, and check it again."
    )


def _free_name(name: str) -> str:
    """The stage's name for what was typed, if a package can carry it and a pipeline can say it."""
    from .._language.values import write_value
    from .._plan.registry import installed

    if not re.fullmatch(r"[A-Za-z]([-_]?[A-Za-z0-9])*", name):
        raise ValueError(
            f"{name!r} cannot name a plugin; start with a letter, and use ASCII letters, digits and "
            "single hyphens or underscores, as in my_stage"
        )
    stage = re.sub("^redcomp_(?=[a-z])", "", name.lower().replace("-", "_"))
    if write_value(stage) != stage:
        raise ValueError(f"{stage!r} is a value in pipelines, so it cannot name a stage; choose another name")
    for taken in installed().find(stage) or installed().find(name):
        raise ValueError(
            f"the name {name!r} is taken by the {taken.role} {taken.name} of {taken.package}; choose another"
        )
    if find_spec(f"redcomp_{stage}"):
        raise ValueError(f"the name {name!r} is taken by the module redcomp_{stage}; choose another")
    return stage


@app.command()
def check(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A stage, a call such as 'ecoc(code=random)', or a package.")
    ],
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the test problems.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Test an installed stage and its claims. A failure prints the counter-example, and exits with 1."""
    from ..testing import StageCheckError, check_stage

    in_package = _stages_of_package(name)
    results: list[dict[str, Any]] = []
    for label, stage in (in_package or {name: name}).items():
        result: dict[str, Any] = {"stage": label, "passed": None, "checks": [], "message": None}
        try:
            result.update(checks=check_stage(stage, seed=seed), passed=True)
        except StageCheckError as failure:
            result.update(message=str(failure), passed=False)
        except ValueError as error:  # a stage that needs arguments must not hide the others' results
            if not in_package:
                raise
            result.update(message=str(error))
        results.append(result)
        if not as_json:
            _show(result)
    verdicts = [result["passed"] for result in results]
    if as_json:
        print_json({"passed": all(verdicts), "stages": results})
    raise typer.Exit(_FAILED if False in verdicts else MISTAKE if None in verdicts else 0)


def _stages_of_package(name: str) -> dict[str, Any]:
    """Empty unless the name is a plugin's. Where it is also a stage's own, the package holds that stage."""
    from .._plan.registry import installed, normalise

    registry = installed()
    entries = [entry for entry in registry.entries if normalise(entry.package) == normalise(name)]
    if not entries or any(e.role == "stage" and e not in entries for e in registry.find(name)):
        return {}
    stages = {
        registry.spelling(entry) + (f" from {stage.source}" if entry.items[1:] else ""): stage
        for entry in entries
        if entry.role == "stage"
        for stage in entry.items
    }
    if not stages:
        raise ValueError(f"the plugin {entries[0].package} has no stages to check")
    return stages


def _show(result: dict[str, Any]) -> None:
    verdict = {True: "passed", False: "FAILED", None: "not checked"}[result["passed"]]
    print(f"{result['stage']}: {verdict}")
    for line in result["checks"] or (result["message"] or "").splitlines():
        print(f"  {line}", flush=True)
