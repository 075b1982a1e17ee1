"""Writes the manual's reference pages from the code. `make docs` runs it."""

import dataclasses
import inspect
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from pathlib import Path
from types import ModuleType
from typing import Any, get_args, get_type_hints

import typer

import redcomp
import redcomp.plugin
import redcomp.testing
from redcomp._cli import app
from redcomp._language.values import write_value
from redcomp._plan.parameters import default_of, describe, type_hints, value_fields
from redcomp._plan.registry import Entry, Role, installed

STEPS_INTRODUCTION = """\
# Kinds, stages and learners

Every built-in kind, stage and learner. `make docs` writes this page from their declarations, so edit those.
`redcomp list` also shows what other installed plugins add."""

COMMANDS_INTRODUCTION = """\
# Commands and options

`make docs` writes this page from the help texts, so edit those. [The command line](command-line.md)
has the rules that all commands follow, and their JSON."""

API_INTRODUCTION = """\
# Python API

`make docs` writes this page from the docstrings, so edit those. [The estimator](estimator.md)
shows it in use."""


def code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    lines = [headings, ["---"] * len(headings), *rows]
    text = "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
    return text if len(lines) > 2 else ""


def facts(**values: str) -> str:
    return "\n".join(
        f"- {key.replace('_', ' ').capitalize()}: {text}" for key, text in values.items() if text
    )


def parameters(cls: Any) -> str:
    rows = []
    for name, field in value_fields(cls).items():
        default = default_of(field)
        shown = "required" if default is dataclasses.MISSING else f"`{write_value(default)}`"
        rows.append((f"`{name}`", describe(type_hints(cls)[name]), shown))
    return table(("parameter", "allowed values", "default"), rows)


def kind_blocks(entry: Entry) -> Iterator[str]:
    kind = entry.item
    yield inspect.cleandoc(kind.__doc__)
    yield facts(
        aliases=code(entry.aliases),
        stages_that_fill_gaps=code(kind.defaults),
        default_learner=code([kind.default_learner]),
        values_for_each_row=code(kind.metadata),
    )
    yield parameters(kind)


def stage_blocks(entry: Entry) -> Iterator[str]:
    for stage in entry.items:
        # What a stage needs may depend on its parameters: show it for the defaults.
        needs = stage.needs if isinstance(stage.needs, str) else stage().needs
        source = "any kind that it accepts" if stage.source == "any" else f"`{stage.source}`"
        target = "the same kind" if stage.target == "same" else f"`{stage.target}`"
        yield inspect.cleandoc(stage.__doc__)
        yield facts(
            reduces=f"{source} -> {target}",
            needs_from_below=needs,
            aliases=code(entry.aliases) if stage is entry.item else "",
        )
        yield parameters(stage)


def learner_blocks(entry: Entry) -> Iterator[str]:
    kinds_by_class = defaultdict(list)
    for kind, path in entry.item.estimators.items():
        kinds_by_class[path].append(kind)
    yield inspect.cleandoc(entry.item.__doc__)
    yield facts(
        solves="; ".join(f"{code(kinds)} with `{path}`" for path, kinds in kinds_by_class.items()),
        aliases=code(entry.aliases),
    )


SECTIONS: list[tuple[Role, Callable[[Entry], Iterator[str]], str]] = [
    ("kind", kind_blocks, "A kind is a type of problem. Its parameters go on a pipeline's first step."),
    ("stage", stage_blocks, "A stage reduces one kind to another."),
    ("learner", learner_blocks, "A learner takes the parameters of its scikit-learn class."),
]


def steps_page() -> Iterator[str]:
    yield STEPS_INTRODUCTION
    for role, blocks_of, summary in SECTIONS:
        entries = sorted((e for e in installed().with_role(role) if e.builtin), key=lambda e: e.name)
        yield from (f"## {role.capitalize()}s", summary, ", ".join(f"[{e.name}](#{e.name})" for e in entries))
        for entry in entries:
            yield from (f"### {entry.name}", *blocks_of(entry))


def commands_under(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_under(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def plain(help_text: str) -> str:
    """A help text is no Markdown, so its stars stay stars."""
    return help_text.replace("*", r"\*")


def choices(hint: Any) -> list[str]:
    if isinstance(hint, type) and issubclass(hint, Enum):
        return [member.value for member in hint]
    return [choice for part in get_args(hint) for choice in choices(part)]


def parameter_row(command: Any, parameter: Any) -> tuple[str, str]:
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar}`", plain(parameter.help)
    value = parameter.metavar or "|".join(choices(get_type_hints(command.callback)[parameter.name]))
    remarks = {
        "Required.": parameter.required,
        "May be repeated.": parameter.multiple,
        f"Default: {parameter.default}.": parameter.default is not None and not parameter.is_flag,
    }
    return (
        code([f"{', '.join(parameter.opts)} {value}".strip()]),
        " ".join([plain(parameter.help), *(remark for remark, applies in remarks.items() if applies)]),
    )


def commands_page() -> Iterator[str]:
    commands = dict(commands_under(typer.main.get_command(app)))
    uses = Counter(
        parameter_row(command, parameter)
        for command in commands.values()
        for parameter in command.params
        if parameter.param_type_name == "option"
    )
    shared = [row for row, count in uses.items() if count > 1]
    yield COMMANDS_INTRODUCTION
    yield ", ".join(f"[{name}](#{name.replace(' ', '-')})" for name in commands)
    for name, command in commands.items():
        rows = [(parameter, parameter_row(command, parameter)) for parameter in command.params]
        arguments = [p.metavar for p in command.params if p.param_type_name == "argument"]
        yield from (f"## {name}", code([" ".join(["redcomp", name, *arguments])]))
        yield plain(inspect.cleandoc(command.help))
        yield table(("argument or option", "meaning"), (row for _, row in rows if row not in shared))
        if flags := [parameter.opts[0] for parameter, row in rows if row in shared]:
            yield f"[Shared options](#shared-options): {code(flags)}."
    yield from ("## Shared options", table(("option", "meaning"), shared))


def call(name: str, function: Any) -> str:
    """The signature, without `self` and the annotations."""
    shown = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return code([f"{name}{inspect.Signature(shown)}"])


def docstring_blocks(thing: Any) -> Iterator[str]:
    """Its prose, and a table for each section in NumPy's style. Doctests are left out."""
    text = re.sub(r"(?ms)^(Examples\n-+\n)?>>> .*?(\n\n|\Z)", "", inspect.cleandoc(thing.__doc__ or ""))
    prose, *sections = re.split(r"(?m)^(\w+)\n-+\n", text)
    yield prose.strip()
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        entries = re.findall(r"(?m)^(\w+) : (.*)\n((?: +.*\n?)+)", body)
        yield table(
            (heading.lower().removesuffix("s"), "type", "meaning"),
            ((f"`{name}`", type_, " ".join(meaning.split())) for name, type_, meaning in entries),
        )


def summary_of(thing: Any) -> str:
    return " ".join(inspect.cleandoc(thing.__doc__ or "").partition("\n\n")[0].split())


def method_lines(cls: type) -> Iterator[str]:
    ours = [base for base in cls.__mro__ if base.__module__.startswith("redcomp")]
    for name in sorted({name for base in ours for name in vars(base)}):
        # scikit-learn adds the methods that end in _request.
        if not name.startswith("_") and not name.endswith("_request") and callable(getattr(cls, name)):
            method = getattr(cls, name)
            yield f"- {call(name, method)} {summary_of(method)}".strip()


def module_blocks(module: ModuleType) -> Iterator[str]:
    yield f"## {module.__name__}"
    for name in module.__all__:
        thing = getattr(module, name)
        yield f"### {name}"
        if not (isinstance(thing, type) and issubclass(thing, Exception)):
            yield call(name, thing)
        yield from docstring_blocks(thing)
        if isinstance(thing, type):
            yield "\n".join(method_lines(thing))


def api_page() -> Iterator[str]:
    yield API_INTRODUCTION
    yield from module_blocks(redcomp)
    yield from module_blocks(redcomp.testing)
    yield "## redcomp.plugin"
    yield "[Writing a plugin](plugins.md) shows these in use. Their docstrings are the whole contract."
    things = {name: getattr(redcomp.plugin, name) for name in redcomp.plugin.__all__}
    ours = {name for name, thing in things.items() if getattr(thing, "__module__", "").startswith("redcomp")}
    yield table(("name", "what it is"), ((f"`{n}`", summary_of(things[n])) for n in things if n in ours))
    if others := [name for name in things if name not in ours]:
        yield f"It also has {code(others)}."


PAGES = {"reference.md": steps_page, "commands.md": commands_page, "api.md": api_page}


def render(page: str) -> str:
    return "\n\n".join(filter(None, PAGES[page]())) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        Path(__file__).with_name(page).write_text(render(page), encoding="utf-8")
