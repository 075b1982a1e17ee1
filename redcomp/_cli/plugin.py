"""`redcomp plugin new` and `redcomp plugin check`."""

import re
import shutil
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
_VERDICTS = {True: "passed", False: "FAILED", None: "not checked"}
_ROLES = ("stage", "kind", "learner")


@app.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new stage's, kind's or learner's name.")],
    kind: Annotated[bool, typer.Option("--kind", help="Write a kind, not a stage.")] = False,
    learner: Annotated[bool, typer.Option("--learner", help="Write a learner, not a stage.")] = False,
    as_json: options.Json = False,
) -> None:
    """Write a package with a working stage, kind or learner and its test, in a new folder NAME."""
    if kind and learner:
        raise ValueError("--kind and --learner each start a package; give one of them")
    role = "kind" if kind else "learner" if learner else "stage"
    step, folder = _free_name(name), Path(name)
    pipeline = f"ovr -> {step}" if learner else f"{step} -> svm"
    words = {
        "name": step,
        "role": role,
        "pipeline": pipeline,
        "project": f"redcomp-{step.replace('_', '-')}",
        "class_name": f"{step}_{role}".title().replace("_", ""),
    }
    sources = {
        "pyproject.toml": "pyproject.toml",
        f"redcomp_{step}.py": f"{role}.py",
        f"test_{step}.py": "test.py",
    }
    try:
        folder.mkdir()
    except FileExistsError:
        raise ValueError(f"{folder} already exists here; choose another name, or move it away") from None
    try:
        for target, source in sources.items():
            text = files("redcomp._cli").joinpath("template", f"{source}.in").read_text(encoding="utf-8")
            (folder / target).write_text(Template(text).substitute(words), encoding="utf-8")
    except BaseException:  # half a package would also block the next try
        shutil.rmtree(folder)
        raise
    paths = [str(folder / target) for target in sources]
    if as_json:
        print_json({"name": step, "role": role, "pipeline": pipeline, "folder": str(folder), "files": paths})
        return
    print(*(f"wrote {path}" for path in paths), sep="\n")
    print(
        "\nNext, in the environment that holds redcomp:\n"
        f"  python -m pip install --editable ./{folder}\n"
        f"  redcomp plugin check {step}\n"
        f"  redcomp explain '{pipeline}' --classes 10\n"
        f"Then make {folder / f'redcomp_{step}.py'} your own {role}, and check it again."
    )


def _free_name(name: str) -> str:
    """The step's name for what was typed, if a package can carry it and a pipeline can say it."""
    from .._language.values import write_value
    from .._plan.registry import installed

    if not re.fullmatch(r"[A-Za-z]([-_]?[A-Za-z0-9])*", name):
        raise ValueError(
            f"{name!r} cannot name a plugin; start with a letter, and use ASCII letters, digits and "
            "single hyphens or underscores, as in my_stage"
        )
    step = re.sub("^redcomp_(?=[a-z])", "", name.lower().replace("-", "_"))
    if write_value(step) != step:
        raise ValueError(f"{step!r} is a value in pipelines, so it cannot name a step; choose another name")
    for taken in installed().find(step) or installed().find(name):
        raise ValueError(
            f"the name {name!r} is taken by the {taken.role} {taken.name} of {taken.package}; choose another"
        )
    if find_spec(f"redcomp_{step}"):
        raise ValueError(f"the name {name!r} is taken by the module redcomp_{step}; choose another")
    return step


@app.command()
def check(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A name, a call such as 'ecoc(code=random)', or a package.")
    ],
    seed: options.Seed = options.DEFAULT_SEED,
    as_json: options.Json = False,
) -> None:
    """Test an installed stage, kind or learner. A failure prints the counter-example, and exits with 1."""
    from .. import testing

    results: dict[str, list[dict[str, Any]]] = {f"{role}s": [] for role in _ROLES}
    for role, label, subject in _subjects(name):
        result: dict[str, Any] = {role: label, "passed": None, "checks": [], "message": None}
        try:
            result.update(checks=getattr(testing, f"check_{role}")(subject, seed=seed), passed=True)
        except AssertionError as failure:
            result.update(message=str(failure), passed=False)
        except ValueError as error:  # a stage that needs arguments must not hide the others' results
            if subject is name:
                raise
            result.update(message=str(error))
        results[f"{role}s"].append(result)
        if not as_json:
            print(f"{label}: {_VERDICTS[result['passed']]}")
            for line in result["checks"] or (result["message"] or "").splitlines():
                print(f"  {line}", flush=True)
    verdicts = [result["passed"] for group in results.values() for result in group]
    if as_json:
        print_json({"passed": all(verdicts), **results})
    raise typer.Exit(_FAILED if False in verdicts else MISTAKE if None in verdicts else 0)


def _subjects(name: str) -> list[tuple[str, str, Any]]:
    """The role, label and object of each thing to check. A package's name yields to another's stage."""
    from .._plan.registry import installed, normalise

    registry = installed()
    entries = [entry for entry in registry.entries if normalise(entry.package) == normalise(name)]
    named = registry.find(name.partition("(")[0].strip())
    if not entries or any(entry.role == "stage" and entry not in entries for entry in named):
        return [(named[0].role if named else "stage", name, name)]
    return [
        (entry.role, registry.spelling(entry) + (f" from {item.source}" if entry.items[1:] else ""), item)
        for entry in entries
        for item in entry.items
    ]
