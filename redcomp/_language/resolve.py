"""The last pass: gives each step of a completed pipeline its parameters, and links the steps."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._registry import Entry, Registry, installed
from ..plugin import Branch, Kind
from ..plugin._parameters import BRANCH, BranchSpec
from . import checks
from .complete import Completion, Link
from .errors import Fault, PipelineError, Span
from .estimators import build_estimator
from .names import Names
from .outline import Outline, Written, outline, start_kind
from .overrides import Overrides
from .parameters import by_name, changed_values, instantiate, read_arguments
from .plan import Plan
from .routes import Hop, carried_after
from .steps import LearnerStep, StageStep, Step
from .syntax import Node, parse_syntax
from .values import Verbatim


def parse(text: str, learners: Mapping[str, Any] | None = None) -> Plan:
    """Complete and check a pipeline. `learners` gives names to your own estimators.

    >>> print(parse("ovo -> svm(C=10)"))
    multiclass -> ovo -> binary(svm(C=10))
    """
    return resolve(text, learners)


def resolve(
    text: str,
    learners: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    registry: Registry | None = None,
) -> Plan:
    try:
        if not isinstance(text, str):
            raise Fault(f"a pipeline is text such as 'ovo -> svm', not {text!r}", None)
        return _Resolver(Names(registry or installed(), learners), params).plan(parse_syntax(text))
    except Fault as fault:
        raise fault.in_text(text) from None
    except RecursionError:  # the limits on nesting were raised
        raise PipelineError("this pipeline is too deep for Python; see sys.setrecursionlimit") from None


class _Inlet(NamedTuple):
    """The problems that reach a step."""

    entry: Entry
    kind: Kind
    carried: frozenset[str]
    above: Hop | None
    depth: int = 0


class _Resolver:
    def __init__(self, names: Names, params: Mapping[str, Any] | None) -> None:
        self.names = names
        self.overrides = Overrides(names, params)

    def plan(self, node: Node) -> Plan:
        pipeline = outline(self.names, node)
        entry = start_kind(self.names, pipeline)
        first = pipeline.first
        arguments = by_name(entry.name, first.call.arguments or (), []) if first.entry is entry else {}
        given = read_arguments(entry.item, arguments) | self.overrides.next_step(entry)[1]
        kind = instantiate(entry.item, given, first.call.span)
        top = self._pipeline(pipeline, _Inlet(entry, kind, frozenset(kind.carries), None))
        self.overrides.check_all_used()
        return Plan(top)

    def _pipeline(self, pipeline: Outline, inlet: _Inlet) -> Step:
        completion = Completion(self.names, pipeline, inlet.entry, inlet.carried)
        return self._chain(completion.links, completion.learner, inlet)

    def _chain(self, links: list[Link], learner: Written | None, inlet: _Inlet) -> Step:
        if not links:
            assert learner is not None
            return self._learner(learner, inlet)
        (hop, call, _), rest = links[0], links[1:]
        checks.check_depth(inlet.depth, call.span)
        checks.check_expectations(self.names.registry, hop, inlet.carried, call.span)
        step = self._stage(links[0], inlet)
        if rest or learner:
            outlet = self._outlet(hop, inlet)
            # With its parameters a stage may add more than its class declares.
            outlet = outlet._replace(carried=outlet.carried | set(step.stage.adds))
            step.below = self._chain(rest, learner, outlet)
        below = frozenset.intersection(*(s.offers for s in ([step.below] if step.below else step.branches)))
        step.offers = step.stage.offers(below) & below if step.passes_through else step.stage.offers(below)
        checks.check_needs(self.names.registry, step, call.span)
        return step

    def _outlet(self, hop: Hop, inlet: _Inlet) -> _Inlet:
        kind = inlet.kind if hop.target is hop.source else hop.target.item()
        return _Inlet(hop.target, kind, carried_after(hop, inlet.carried), hop, inlet.depth + 1)

    def _stage(self, link: Link, inlet: _Inlet) -> StageStep:
        """A stage with its branches, and nothing below it yet."""
        hop, call, _ = link
        step_id, overridden = self.overrides.next_step(hop.entry)
        fields = dataclasses.fields(hop.stage)  # type: ignore[arg-type]
        specs: dict[str, BranchSpec] = {f.name: f.metadata[BRANCH] for f in fields if BRANCH in f.metadata}
        takes_many = any(spec.many for spec in specs.values())
        spread = [a for a in call.arguments or () if takes_many and a.name is None]
        others = [a for a in call.arguments or () if not (takes_many and a.name is None)]
        arguments = by_name(hop.entry.name, others, [f.name for f in fields])
        branches: list[Step] = []
        handles, shown, unnamed = {}, {}, []
        for name, spec in specs.items():
            written = [arguments.pop(name).value] if name in arguments else []
            nodes = [*written, *(a.value for a in spread if spec.many)]
            steps = self._branches(link, spec, nodes, inlet)
            indices = tuple(Branch(len(branches) + i) for i in range(len(steps)))
            branches += steps
            handles[name] = indices if spec.many else indices[0]
            if spec.many:
                unnamed = [step.text() for step in steps]
            else:
                shown[name] = Verbatim(steps[0].text())
        stage = instantiate(
            hop.stage, read_arguments(hop.stage, arguments) | overridden, call.span, **handles
        )
        return StageStep(
            **self._identity(step_id, hop.entry, inlet),
            arguments=changed_values(stage) | shown,
            offers=frozenset(),
            stage=stage,
            below=None,
            branches=branches,
            unnamed=unnamed,
        )

    def _branches(self, link: Link, spec: BranchSpec, nodes: list[Node], inlet: _Inlet) -> list[Step]:
        hop, call, _ = link
        if not nodes and spec.default is None:
            raise Fault(f"{call.name} needs pipelines as arguments: {call.name}(one, another)", call.span)
        entry = self.names.declared(hop.entry, spec.kind, "kind", call.span) if spec.kind else inlet.entry
        outlet = self._outlet(hop._replace(target=entry), inlet)
        if not nodes:
            return [self._default_branch(str(spec.default), outlet, call.span)]
        return [self._branch(node, outlet) for node in nodes]

    def _branch(self, node: Node, inlet: _Inlet) -> Step:
        pipeline = outline(self.names, node)
        entry, call = pipeline.first
        if entry.role == "kind" and call.arguments:
            raise Fault(
                f"{entry.name} can have parameters only as the first step; move them there", call.span
            )
        return self._pipeline(pipeline, inlet)

    def _default_branch(self, text: str, inlet: _Inlet, span: Span) -> Step:
        try:
            return self._branch(parse_syntax(text), inlet)
        except Fault as fault:  # its span is in the plugin's text, not the user's
            raise Fault(str(fault), fault.span and span) from None

    def _learner(self, learner: Written, inlet: _Inlet) -> LearnerStep:
        entry, call = learner
        step_id, overridden = self.overrides.next_step(entry)
        estimator, shown = build_estimator(self.names, entry, call, inlet.kind, overridden)
        try:
            offers = inlet.kind.estimator_offers(estimator)
        except ValueError as error:
            raise Fault(f"{entry.name}: {error}", call.span) from None
        step = LearnerStep(
            **self._identity(step_id, entry, inlet),
            arguments=shown,
            offers=offers,
            learner=entry.item,
            estimator=estimator,
        )
        checks.check_learner(self.names.registry, step, inlet.carried, inlet.above, call.span)
        return step

    def _identity(self, step_id: str, entry: Entry, inlet: _Inlet) -> dict[str, Any]:
        return {
            "id": step_id,
            "name": self.names.spelling(entry),
            "package": entry.package,
            "kind": inlet.kind,
            "kind_name": self.names.spelling(inlet.entry),
        }
