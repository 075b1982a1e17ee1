"""What is public must keep working. Run this file to record additions; never remove a line by hand."""

import dataclasses
import importlib
import inspect
import pkgutil
import sys
from pathlib import Path

if __name__ == "__main__":  # or tests/redcomp would hide the package
    sys.path.insert(0, str(Path(__file__).parent.parent))

import typer

import redcomp
import redcomp.plugin
import redcomp.plugin.kit
import redcomp.testing
from redcomp._cli import app
from redcomp._guarantees.audit import Audit, StageAudit, SubProblem
from redcomp._guarantees.compose import StackGuarantee
from redcomp._plan.registry import installed
from redcomp._present.standing import Standing
from redcomp.plugin._hooks import PackageHooks, StageHooks

OPTIONAL = ("lightgbm", "xgboost")
RECORD = Path(__file__).with_name("public_surface.txt")


def parameters(name, function):
    yield name
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind >= parameter.KEYWORD_ONLY else position
        yield f"{name}: {parameter.name} at {place}" + (
            "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        )


def inherited(cls):
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith("redcomp")]
    return {name: value for base in ours for name, value in vars(base).items()}


def members(name, thing):
    if inspect.isfunction(thing):
        yield from parameters(name, thing)
        return
    yield name
    if isinstance(thing, type) and thing.__module__.startswith("redcomp"):
        for member, value in inherited(thing).items():
            if member == "__init__" or not member.startswith(("_", "set_")):
                yield from members(f"{name}.{member}", value if inspect.isfunction(value) else None)


def kit_names(module):
    for name, thing in vars(module).items():
        is_own = getattr(thing, "__module__", None) == module.__name__ or name.isupper()
        if is_own and not name.startswith("_") and "._" not in module.__name__:
            yield from members(
                f"{module.__name__}.{name}", inspect.unwrap(thing) if callable(thing) else thing
            )


def python_names():
    for module in (redcomp, redcomp.plugin, redcomp.testing):
        for name in module.__all__:
            yield from members(f"{module.__name__}.{name}", getattr(module, name))
    for found in pkgutil.iter_modules(redcomp.plugin.kit.__path__, "redcomp.plugin.kit."):
        yield from kit_names(importlib.import_module(found.name))
    yield from members("Plan", type(redcomp.parse("ovo")))
    for thing in (PackageHooks, StageHooks):
        yield from members(thing.__name__, thing)
    for result in (StackGuarantee, Audit, StageAudit, SubProblem, Standing):
        yield from (f"{result.__name__}.{field}" for field in result.__annotations__)


def steps():
    builtin = [entry for entry in installed().entries if entry.builtin]
    for entry in builtin:
        yield from (f"{entry.role} {entry.name} as {name}" for name in (entry.name, *entry.aliases))
        for item in entry.items if entry.role != "learner" else ():
            yield from (
                f"{entry.role} {entry.name}({f.name}={f.default!r})" for f in dataclasses.fields(item)
            )
    ends = [entry for entry in builtin if entry.role != "stage" and entry.name not in OPTIONAL]
    for kind in (entry for entry in builtin if entry.role == "kind"):
        for text in (f"{kind.name} -> {entry.name}" for entry in ends):
            try:
                yield f"{text} means {redcomp.parse(text)}"
            except redcomp.PipelineError:
                continue


def flags(name, command):
    yield name
    yield from (f"{name} {flag}" for option in command.params for flag in option.opts if flag.startswith("-"))
    for part, below in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {part}", below)


def surface():
    return {*python_names(), *steps(), *flags("$ redcomp", typer.main.get_command(app))}


def test_all_that_was_public_still_is():
    recorded = set(RECORD.read_text(encoding="utf-8").splitlines())
    assert len(recorded) > 500
    assert sorted(recorded - surface()) == []


def test_nothing_becomes_public_by_accident():
    recorded = set(RECORD.read_text(encoding="utf-8").splitlines())
    assert sorted(set(python_names()) - recorded) == [], "make it private, or run this file to record it"


if __name__ == "__main__":
    known = RECORD.read_text(encoding="utf-8").splitlines() if RECORD.exists() else []
    RECORD.write_text("\n".join(sorted(surface() | set(known))) + "\n", encoding="utf-8")
