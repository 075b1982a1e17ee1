"""The first pass over a pipeline: what each written step is, and which kind it starts from."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

from .._language.errors import Fault, did_you_mean, either
from .._language.syntax import Call, Group, Node
from .._language.values import read_word, refuse_pattern
from .names import Names
from .registry import Entry
from .routes import hop_for


class Written(NamedTuple):
    entry: Entry
    call: Call


@dataclass
class Outline:
    """A pipeline's kinds and stages, and its learner. `binary(svm)` is the kind, then the learner."""

    steps: list[Written]
    learner: Written | None = None
    learner_is_pinned: bool = False
    """True for `binary(svm)`: the learner must solve that very kind."""

    @property
    def first(self) -> Written:
        first = self.steps[0] if self.steps else self.learner
        assert first is not None
        return first


def outline(names: Names, node: Node) -> Outline:
    result = Outline([])
    for call in _calls(node):
        if last := result.learner or next((s for s in result.steps[-1:] if _is_terminal(s.entry)), None):
            raise Fault(f"nothing can follow {last.entry.name}; remove this step or move it up", call.span)
        entry = names.entry(call)
        if entry.role == "learner":
            result.learner = Written(entry, call)
            continue
        if entry.role == "kind":
            call, result.learner = _split_learner(names, call)
            result.learner_is_pinned = result.learner is not None
        else:
            _refuse_step_as_argument(names, entry, call)
        result.steps.append(Written(entry, call))
    return result


def start_kind(names: Names, pipeline: Outline) -> Entry:
    """The first step's kind, or the source of the first stage, settled by the steps after it if need be."""
    entry, call = pipeline.first
    if entry.role == "kind":
        return entry
    registry = names.registry
    if entry.role == "learner":
        # It asks even if there is one choice today, since a plugin may bring a second.
        kinds = [kind for kind in registry.with_role("kind") if entry.item.solves(kind.item)]
    else:
        kinds = [kind for kind in registry.with_role("kind") if hop_for(registry, entry, kind)]
        meeting = [kind for kind in kinds if _meets_directly(names, kind, pipeline.steps)]
        meeting = _prefer_related(entry, meeting)
        primary = registry.find_for(entry, entry.item.source, "kind")
        if primary and (primary in meeting or len(meeting) != 1):
            return primary
        if entry.item.source != "any" and not kinds:
            names.declared(entry, entry.item.source, "kind", call.span)
        kinds = meeting or kinds
        if len(settled := _prefer_related(entry, kinds)) == 1:
            return settled[0]
    if not kinds:
        raise Fault(
            f"{entry.name} suits no installed kind of problem; choose another {entry.role}", call.span
        )
    learner = pipeline.learner
    likely = next((kind for kind in kinds if learner and learner.entry.item.solves(kind.item)), kinds[0])
    options = either(names.spelling(kind) for kind in kinds)
    example = f"{names.spelling(likely)} -> {call.name}"
    raise Fault(f"which kind of problem is this? Start with {options}, as in '{example}'", call.span)


def _prefer_related(stage: Entry, kinds: list[Entry]) -> list[Entry]:
    """Kinds from unrelated plugins count only as a last resort, so installing one changes nothing."""
    return [kind for kind in kinds if kind.builtin or kind.package == stage.package] or kinds


def _meets_directly(names: Names, kind: Entry, steps: list[Written]) -> bool:
    """Whether the steps follow on from this kind with no gap, up to the first that has just one source."""
    for entry, _ in steps:
        if entry.role == "kind":
            return entry is kind
        hop = hop_for(names.registry, entry, kind)
        if hop is None:
            return False
        if len(entry.items) == 1 and hop.stage.source != "any":
            return True
        kind = hop.target
    return True


def _is_terminal(entry: Entry) -> bool:
    return entry.role == "stage" and bool(entry.item.terminal)


def _calls(node: Node) -> list[Call]:
    refuse_pattern(node)
    if isinstance(node, Group) and node.form == "chain":
        return [call for item in node.items for call in _calls(item)]
    if not isinstance(node, Call):
        raise Fault("a step belongs here: the name of a kind, stage or learner, without quotes", node.span)
    return [node]


def _refuse_step_as_argument(names: Names, stage: Entry, call: Call) -> None:
    """`ovo(svm)` is a natural slip for `ovo -> svm`."""
    if not any(fields(variant) for variant in stage.items):
        for argument in call.arguments or ():
            value = argument.value
            if argument.name is None and isinstance(value, Call) and names.find(value.name):
                raise Fault(f"{call.name} takes no arguments; write {call.name} -> {value.name}", value.span)


def _split_learner(names: Names, call: Call) -> tuple[Call, Written | None]:
    unnamed = [argument for argument in call.arguments or () if argument.name is None]
    if not unnamed:
        return call, None
    if len(unnamed) > 1:
        raise Fault(f"{call.name} takes one learner; give its other arguments as name=value", unnamed[1].span)
    value = unnamed[0].value
    refuse_pattern(value)
    if not isinstance(value, Call) or not isinstance(read_word(value.name), str):
        mend = "give a parameter as name=value, and join steps with '->'"
        raise Fault(f"only a learner goes unnamed in {call.name}(...); {mend}", value.span)
    entry = names.entry(value)
    if entry.role != "learner":
        mend = f"write {call.name} -> {value.name}"
        raise Fault(f"{value.name} is a {entry.role}, not a learner; {mend}", value.span)
    named = tuple(argument for argument in call.arguments or () if argument.name)
    own = {field.name for field in fields(names.entry(call).item)}
    for argument in named:
        if argument.name not in own and not did_you_mean(str(argument.name), own, ""):
            mend = f"if it is the learner's, write {call.name}({value.name}({argument.name}=...))"
            raise Fault(f"{call.name} has no parameter {argument.name!r}; {mend}", argument.span)
    return replace(call, arguments=named), Written(entry, value)
