"""The last pass: gives each step of a completed pipeline its parameters, and links the steps."""

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import networkx as nx

from .._language.errors import Fault, PipelineError, Span
from .._language.syntax import Node, parse_syntax
from .._language.values import Verbatim, write_call
from ..plugin import Branch, Kind, is_linear
from ..plugin._parameters import BRANCH, BranchSpec
from . import checks
from .complete import Completion, Link
from .estimators import build_estimator, family_of
from .introspection import input_tags
from .names import Names
from .outline import Outline, Written, outline, start_kind
from .overrides import Overrides
from .parameters import by_name, changed_values, instantiate, read_arguments
from .plan import Plan
from .ranges import range_ends
from .registry import Entry, Registry, installed
from .routes import Hop, carried_after
from .steps import LearnerStep, StageStep, Step


def resolve(
    text: str,
    learners: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    registry: Registry | None = None,
    *,
    checked: bool = True,
) -> Plan:
    """Unless `checked`, a learner's arguments are taken on trust, as for a model that is fitted already."""
    try:
        if not isinstance(text, str):
            raise Fault(f"a pipeline is text such as 'ovo -> svm', not {text!r}", None)
        tree = parse_syntax(text)  # first, so that bad syntax need not wait for the plugins to load
        return _Resolver(Names(registry or installed(), learners, checked=checked), params).plan(tree)
    except Fault as fault:
        if fault.span and range_ends(text[fault.span.start : fault.span.end].rpartition("=")[2].strip()):
            advice = "choose one value, or use compare to tune a stage or a learner"
            fault = Fault(f"a range stands for many pipelines; {advice}", fault.span)
        raise fault.in_text(text) from None
    except RecursionError:  # the limits on nesting were raised
        raise PipelineError("this pipeline is too deep for Python; see sys.setrecursionlimit") from None


class _Context(NamedTuple):
    """The problems that reach a step, and the node and stage that they come from."""

    entry: Entry
    kind: Kind
    carried: frozenset[str]
    parent: str
    above: Hop | None = None
    depth: int = 0
    is_branch: bool = False


class _Resolver:
    def __init__(self, names: Names, params: Mapping[str, Any] | None) -> None:
        self.names = names
        self.overrides = Overrides(names, params)
        self.graph = nx.DiGraph()

    def plan(self, node: Node) -> Plan:
        pipeline = outline(self.names, node)
        entry = start_kind(self.names, pipeline)
        first = pipeline.first
        arguments = by_name(entry.name, first.call.arguments or (), []) if first.entry is entry else {}
        kind_id, overridden = self.overrides.next_step(entry)
        kind = instantiate(entry.item, read_arguments(entry.item, arguments) | overridden, first.call.span)
        top = self._pipeline(pipeline, _Context(entry, kind, frozenset(kind.carries_first), kind_id))
        self.overrides.check_all_used()
        return Plan(top)

    def _pipeline(self, pipeline: Outline, context: _Context) -> Step:
        completion = Completion(self.names, pipeline, context.entry, context.carried, context.kind)
        return self._chain(completion.links, completion.learner, context)

    def _chain(self, links: list[Link], learner: Written | None, context: _Context) -> Step:
        if not links:
            assert learner is not None
            return self._learner(learner, context)
        (hop, call, _), rest = links[0], links[1:]
        checks.check_depth(context.depth, call.span)
        checks.check_expectations(self.names.registry, hop, context.carried, call.span)
        if reason := hop.stage.refuses(context.kind):
            raise Fault(f"{hop.entry.name} {reason}", call.span)
        step = self._stage(links[0], context)
        step.attach(context.parent, is_branch=context.is_branch)
        if rest or learner:
            outgoing = self._outgoing(hop, step.id, context, **step.stage.target_parameters(context.kind))
            # With its parameters a stage may add more than its class declares.
            self._chain(rest, learner, outgoing._replace(carried=outgoing.carried | set(step.stage.adds)))
        answering = step.pooled
        if step.stage.answers_from:
            answering = [step.branches[getattr(step.stage, step.stage.answers_from).index]]
        below = frozenset.intersection(*(child.offers for child in answering))
        own = type(step.kind)
        averages = step.stage.combines and (own.combine, own.complete) == (Kind.combine, Kind.complete)
        step.offers = step.stage.offers(below)
        if step.passes_through or averages:
            step.offers &= below
        checks.check_needs(self.names.registry, step, call.span)
        return step

    def _outgoing(self, hop: Hop, step_id: str, context: _Context, /, **parameters: Any) -> _Context:
        kind = context.kind if hop.target is hop.source else hop.target.item(**parameters)
        carried = carried_after(hop, context.carried)
        return _Context(hop.target, kind, carried, step_id, hop, context.depth + 1)

    def _stage(self, link: Link, context: _Context) -> StageStep:
        """A stage with its branches, and nothing below it yet."""
        hop, call, _ = link
        step_id, overridden = self.overrides.next_step(hop.entry)
        fields = dataclasses.fields(hop.stage)  # type: ignore[arg-type]
        specs: dict[str, BranchSpec] = {f.name: f.metadata[BRANCH] for f in fields if BRANCH in f.metadata}
        takes_many = any(spec.many for spec in specs.values())
        spread = [a for a in call.arguments or () if takes_many and a.name is None]
        others = [a for a in call.arguments or () if not (takes_many and a.name is None)]
        arguments = by_name(hop.entry.name, others, [f.name for f in fields])
        handles, shown, unnamed, numbers = {}, {}, [], itertools.count()
        for name, spec in specs.items():
            written = [arguments.pop(name).value] if name in arguments else []
            nodes = [*written, *(a.value for a in spread if spec.many)]
            steps = self._branches(link, step_id, spec, nodes, context)
            indices = tuple(Branch(next(numbers)) for _ in steps)
            handles[name] = indices if spec.many else indices[0]
            if spec.many:
                unnamed = [step.text() for step in steps]
            else:
                shown[name] = Verbatim(steps[0].text())
        stage = instantiate(
            hop.stage, read_arguments(hop.stage, arguments) | overridden, call.span, **handles
        )
        name, params = self.names.spelling(hop.entry), changed_values(stage)
        return StageStep(
            **self._identity(step_id, name, hop.entry, context),
            call=write_call(name, params | shown, *unnamed),
            params=params,
            offers=frozenset(),
            stage=stage,
        )

    def _branches(
        self, link: Link, step_id: str, spec: BranchSpec, nodes: list[Node], context: _Context
    ) -> list[Step]:
        hop, call, _ = link
        if not nodes and spec.default is None:
            raise Fault(f"{call.name} needs pipelines as arguments: {call.name}(one, another)", call.span)
        entry = self.names.declared(hop.entry, spec.kind, "kind", call.span) if spec.kind else context.entry
        outgoing = self._outgoing(hop._replace(target=entry), step_id, context)._replace(is_branch=True)
        if not nodes:
            return [self._default_branch(str(spec.default), outgoing, call.span)]
        return [self._branch(node, outgoing) for node in nodes]

    def _branch(self, node: Node, context: _Context) -> Step:
        pipeline = outline(self.names, node)
        entry, call = pipeline.first
        if entry.role == "kind" and call.arguments:
            raise Fault(
                f"{entry.name} can have parameters only as the first step; move them there", call.span
            )
        return self._pipeline(pipeline, context)

    def _default_branch(self, text: str, context: _Context, span: Span) -> Step:
        try:
            return self._branch(parse_syntax(text), context)
        except Fault as fault:  # its span is in the plugin's text, not the user's
            raise Fault(str(fault), fault.span and span) from None

    def _learner(self, learner: Written, context: _Context) -> LearnerStep:
        entry, call = learner
        step_id, overridden = self.overrides.next_step(entry)
        estimator, shown, translated = build_estimator(self.names, entry, call, context.kind, overridden)
        try:
            offers = context.kind.estimator_offers(estimator)
        except ValueError as error:
            raise Fault(f"{entry.name}: {error}", call.span) from None
        family = family_of(self.names.registry, entry, estimator, context.kind)
        name, tags = self.names.spelling(entry), input_tags(estimator)
        step = LearnerStep(
            **self._identity(step_id, name, family, context),
            call=write_call(name, shown),
            params=_without_verbatim(shown),
            offers=offers,
            learner=family.item,
            estimator=estimator,
            translated=translated,
            estimator_name=type(estimator).__name__,
            is_linear=is_linear(estimator),
            input_tags={
                tag: bool(getattr(tags, tag)) for tag in ("sparse", "allow_nan", "pairwise", "positive_only")
            },
        )
        step.attach(context.parent, is_branch=context.is_branch)
        if self.names.checked:
            checks.check_learner(self.names.registry, step, context.carried, context.above, call.span)
        return step

    def _identity(self, step_id: str, name: str, entry: Entry, context: _Context) -> dict[str, Any]:
        return {
            "graph": self.graph,
            "id": step_id,
            "name": name,
            "plugin": entry.qualified_name,
            "kind": context.kind,
            "kind_name": self.names.spelling(context.entry),
            "kind_plugin": context.entry.qualified_name,
        }


def _without_verbatim(value: Any) -> Any:
    """A copy in which nested learners are their text."""
    if isinstance(value, dict):
        return {key: _without_verbatim(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_without_verbatim, value))
    return value.text if isinstance(value, Verbatim) else value
