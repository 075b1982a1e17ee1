"""Writes reference.md from the built-in kinds, stages and learners. `make docs` runs it."""

import dataclasses
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from redcomp._language.values import write_value
from redcomp._plan.parameters import default_of, describe, type_hints, value_fields
from redcomp._plan.registry import Entry, Role, installed

PAGE = Path(__file__).with_name("reference.md")

INTRODUCTION = """\
# Reference

Every built-in kind, stage and learner. `make docs` writes this page from their declarations, so edit those.
`redcomp list` also shows what other installed plugins add."""


def code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def facts(**values: str) -> str:
    return "\n".join(
        f"- {key.replace('_', ' ').capitalize()}: {text}" for key, text in values.items() if text
    )


def parameters(cls: Any) -> str:
    rows = []
    for name, field in value_fields(cls).items():
        default = default_of(field)
        shown = "required" if default is dataclasses.MISSING else f"`{write_value(default)}`"
        rows.append(f"| `{name}` | {describe(type_hints(cls)[name])} | {shown} |")
    return (
        "\n".join(["| parameter | allowed values | default |", "| --- | --- | --- |", *rows]) if rows else ""
    )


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


def render() -> str:
    blocks = [INTRODUCTION]
    for role, blocks_of, summary in SECTIONS:
        entries = sorted((e for e in installed().with_role(role) if e.builtin), key=lambda e: e.name)
        blocks += [f"## {role.capitalize()}s", summary, ", ".join(f"[{e.name}](#{e.name})" for e in entries)]
        for entry in entries:
            blocks += [f"### {entry.name}", *blocks_of(entry)]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
