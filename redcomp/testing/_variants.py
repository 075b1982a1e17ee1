"""The pipelines in which a stage is checked: each kind that it takes, with each choice of parameters."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from .._language.errors import PipelineError
from .._language.values import write_call
from .._plan.parameters import changed_values, default_of, literal_choices, type_hints, value_fields
from .._plan.registry import Entry, Registry, installed
from .._plan.resolve import resolve
from .._plan.routes import Hop, hop_for
from .._plan.steps import StageStep
from ..plugin import Stage, hookimpl
from ..plugin._parameters import BRANCH

_MOST_COMBINATIONS = 24  # beyond this, parameters are varied one at a time
_BRANCHES = 3


def variants_of(stage: str | type[Stage] | Stage) -> dict[str, StageStep]:
    """Resolved steps by their titles. Combinations that the stage refuses are left out."""
    registry, entry, classes = _locate(stage)
    hops = (hop_for(registry, entry, kind) for kind in registry.with_role("kind"))
    found: dict[str, StageStep] = {}
    refusals: list[PipelineError] = []
    for hop in (hop for hop in hops if hop and hop.stage in classes):
        starts, calls = list(_starts(registry, hop)), _calls(registry, hop, stage)
        combinations = list(itertools.product(starts, calls))
        if hop.stage.source == "any":  # it meets every kind, so vary the kind or the stage, but not both
            combinations = [
                (start, call) for start, call in combinations if start == starts[0] or call == calls[0]
            ]
        for start, call in combinations:
            try:
                step = _resolve(registry, f"{start} -> {call}")
            except PipelineError as error:
                refusals.append(error)
            else:
                found.setdefault(f"{start} -> {step.call}", step)
    if not found:
        raise refusals[0] if refusals else ValueError(f"the kinds of {entry.name} are not installed")
    return found


def _locate(stage: Any) -> tuple[Registry, Entry, list[type[Stage]]]:
    registry = installed()
    if isinstance(stage, str):
        name = stage.partition("(")[0].strip()
        entries = registry.find(name)
        if len(entries) != 1:
            resolve(stage)  # for its message, which suggests a name
        if len(entries) != 1 or entries[0].role != "stage":
            raise ValueError(f"{stage!r} is not a stage; `redcomp list` shows the installed ones")
        return registry, entries[0], entries[0].items
    cls = stage if isinstance(stage, type) else type(stage)
    if not issubclass(cls, Stage):
        raise TypeError(f"check_stage takes a stage's name, class or instance, not {stage!r}")
    if not any(cls in entry.items for entry in registry.entries):
        registry = installed.__wrapped__()  # a registry of its own, so that nothing stays installed
        registry.add(SimpleNamespace(redcomp_stages=hookimpl(lambda: [cls])), "checked")
    return registry, next(entry for entry in registry.entries if cls in entry.items), [cls]


def _starts(registry: Registry, hop: Hop) -> Iterator[str]:
    kind, expected = hop.source.item, set(hop.stage.expects)
    needed: dict[str, Any] = {}
    if not expected <= set(kind().carries):
        # Look for an optional number that makes the kind carry what the stage expects.
        for name in (name for name, field in value_fields(kind).items() if default_of(field) is None):
            with contextlib.suppress(TypeError, ValueError):
                if expected <= set(kind(**{name: 3}).carries):
                    needed = {name: 3}
    for choice in _choices(kind):
        yield write_call(registry.spelling(hop.source), choice | needed)


def _calls(registry: Registry, hop: Hop, given: Any) -> list[str]:
    name = registry.spelling(hop.entry)
    if isinstance(given, str) and "(" in given:
        return [given]
    specs = [f.metadata[BRANCH] for f in dataclasses.fields(hop.stage) if BRANCH in f.metadata]  # type: ignore[arg-type]
    # The name of a kind is a whole pipeline, down to its default learner.
    branches = [s.kind or registry.spelling(hop.source) for s in specs if s.many] * _BRANCHES
    if isinstance(given, Stage):
        return [write_call(name, changed_values(given), *branches)]
    chosen = [write_call(name, choice, *branches) for choice in _choices(hop.stage)]
    return [*chosen, *(f"{name}({arguments})" for arguments in hop.stage.variants)]


def _choices(cls: type) -> list[dict[str, Any]]:
    """Settings of the `Literal` and `bool` parameters, the defaults first."""
    changes = [
        [{name: value} for value in _options(type_hints(cls)[name]) if value != default_of(field)]
        for name, field in value_fields(cls).items()
    ]
    combinations = list(itertools.product(*([{}, *each] for each in changes)))
    if len(combinations) > _MOST_COMBINATIONS:
        return [{}, *itertools.chain(*changes)]
    return [{name: value for part in parts for name, value in part.items()} for parts in combinations]


def _options(hint: Any) -> list[Any]:
    return [False, True] if hint is bool else literal_choices(hint)


def _resolve(registry: Registry, text: str) -> StageStep:
    """Over the default learner or, if that lacks what the stage needs, the first one that has it."""
    endings = ["", *(f" -> {registry.spelling(entry)}" for entry in registry.with_role("learner"))]
    refusals = []
    for ending in endings:
        try:
            top = resolve(text + ending, registry=registry).top
        except PipelineError as error:
            refusals.append(error)
        else:
            assert isinstance(top, StageStep)
            return top
    raise refusals[0]
