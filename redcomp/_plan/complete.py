"""The second pass: fills the gaps between written steps with default stages."""

from collections.abc import Callable
from typing import NamedTuple

from .._language.errors import Fault, Span, either
from .._language.syntax import Call
from ..plugin import Kind
from .checks import check_depth
from .estimators import build_estimator, default_estimator
from .introspection import weight_arguments
from .names import Names
from .outline import Outline, Written
from .registry import Entry, Registry
from .routes import (
    Hop,
    Route,
    all_hops,
    carried_after,
    default_hops,
    hop_for,
    hops_for,
    kind_graph,
    needs_weights,
    shortest_routes,
    takes,
)


class Link(NamedTuple):
    """A stage of the complete pipeline. One that fills a gap has a bare call at the place of the gap."""

    hop: Hop
    call: Call
    written: bool


class Completion:
    """The complete chain of `links` and the `learner` (None after a terminal stage) of one outline."""

    def __init__(
        self, names: Names, pipeline: Outline, start: Entry, carried: frozenset[str], kind: Kind | None = None
    ) -> None:
        """`kind` is the start with its parameters."""

        def usable(registry: Registry, source: Entry) -> list[Hop]:
            hops = default_hops(registry, source)
            return [hop for hop in hops if not (kind and source is start and hop.stage.refuses(kind))]

        self._names, self._kind, self._carried = names, start, carried
        self._defaults = kind_graph(names.registry, usable)
        self._takes_weights = self._learner_takes_weights(pipeline.learner)
        # A written self-reduction for whose sake the kind was reduced, with the kind that it was given.
        self._reduced_for: tuple[str, Entry] | None = None
        self.links: list[Link] = []
        self.learner: Written | None = None
        for position, step in enumerate(pipeline.steps):
            if step.entry.role == "kind":
                self._reach_kind(step, is_start=position == 0 and step.entry is start)
            else:
                self._reach_stage(step, [*pipeline.steps, pipeline.learner][position + 1])
        if not (self.links and self.links[-1].hop.stage.terminal):
            self._follow_last_stage(pipeline.learner)
            self.learner = pipeline.learner or self._default_learner(pipeline.steps[-1].call.span)
            self._reach_learner(self.learner, pipeline.learner_is_pinned)

    def _reach_kind(self, step: Written, is_start: bool) -> None:
        entry, call = step
        if call.arguments and not is_start:
            message = f"{entry.name} can have parameters only as the first step; remove them"
            raise Fault(message, call.arguments[0].span)
        problem = f"{entry.name} does not follow from {self._kind.name} by default"
        self._fill(lambda kind: kind is entry, problem, call.span)
        self._reduced_for = None

    def _reach_stage(self, step: Written, following: Written | None) -> None:
        entry, call = step
        registry = self._names.registry
        for stage in entry.items:
            for declared in {stage.source, stage.target} - {"any", "same"}:
                self._names.declared(entry, declared, "kind", call.span)
        sources = [kind for kind in registry.with_role("kind") if hop_for(registry, entry, kind)]
        taken = either(kind.name for kind in sources) if sources else "no installed kind"
        given, problem = self._kind, f"{entry.name} takes {taken}, but gets {self._kind.name}"
        # A stage that remakes the probabilities of its own problem must see the costs, to decide by them.
        keeps_costs = entry.item.target == "same" and "probabilities" in entry.item.makes
        advice = ""
        if self._reduced_for and self._reduced_for[1] in sources:
            other, kind = self._reduced_for
            problem = f"{entry.name} takes {taken}, but {other} before it does not take {kind.name}"
            advice = f"move it up, as in '{entry.name} -> {other}'"
        self._fill(sources.__contains__, problem, call.span, keeps_costs, advice)
        hops = hops_for(registry, entry, self._kind)
        hop = next(
            (each for each in hops if following and takes(registry, following.entry, each.target)), hops[0]
        )
        if hop.target is not hop.source:
            self._reduced_for = None
        elif self._kind is not given:
            self._reduced_for = entry.name, given
        self._append(Link(hop, call, written=True))

    def _follow_last_stage(self, learner: Written | None) -> None:
        if not (self.links and (name := self.links[-1].hop.stage.followed_by)):
            return
        last, span = self.links[-1].hop.entry, self.links[-1].call.span
        hop = hop_for(self._names.registry, self._names.declared(last, name, "stage", span), self._kind)
        if hop and (learner is None or hop.target in self._solved_by(learner.entry)):
            self._append(Link(hop, Call(hop.entry.name, None, span), written=False))

    def _reach_learner(self, learner: Written, is_pinned: bool) -> None:
        entry, call = learner
        solved = self._solved_by(entry)
        if not solved:
            mend = f"choose a learner for {self._kind.name}"
            raise Fault(f"{entry.name} solves no installed kind of problem; {mend}", call.span)
        problem = f"{entry.name} solves {either(kind.name for kind in solved)}, but gets {self._kind.name}"
        if is_pinned and self._kind not in solved:
            if shortest_routes(self._defaults, self._kind, solved.__contains__):
                raise Fault(f"{problem}; write {self._kind.name} -> {call.name} to reduce it", call.span)
            raise Fault(f"{problem}; choose another learner", call.span)
        self._fill(solved.__contains__, problem, call.span)
        # A written stage that asks for weights is a choice to respect, so that one becomes an error.
        insisted = self.links and self.links[-1].written and self.links[-1].hop.asks_for_weights
        if not self._takes_weights and needs_weights((), self._carried) and not insisted:
            for hop in default_hops(self._names.registry, self._kind):
                if hop.target is self._kind and not needs_weights((hop,), self._carried):
                    self._append(Link(hop, Call(hop.entry.name, None, call.span), written=False))
                    break

    def _fill(
        self,
        is_goal: Callable[[Entry], bool],
        problem: str,
        span: Span,
        keeps_costs: bool = False,
        advice: str = "",
    ) -> None:
        routes = shortest_routes(self._defaults, self._kind, is_goal)
        if not routes:
            raise Fault(f"{problem}; {advice or self._explicit_routes(is_goal)}", span)
        if not (self._takes_weights or keeps_costs):
            # Keep to the best route's kinds: only the way of treating costs may depend on the learner.
            alike = [route for route in routes if _kinds(route) == _kinds(routes[0])]
            routes = sorted(alike, key=lambda route: needs_weights(route, self._carried))
        for hop in routes[0]:
            self._append(Link(hop, Call(hop.entry.name, None, span), written=False))

    def _explicit_routes(self, is_goal: Callable[[Entry], bool]) -> str:
        routes = shortest_routes(kind_graph(self._names.registry, all_hops), self._kind, is_goal)
        if not routes:
            return "no installed stage leads there, so remove this step or move it up"
        texts = [" -> ".join(self._names.spelling(hop.entry) for hop in route) for route in routes[:6]]
        return f"put {either(texts)} before it"

    def _append(self, link: Link) -> None:
        check_depth(len(self.links), link.call.span)
        self.links.append(link)
        self._kind, self._carried = link.hop.target, carried_after(link.hop, self._carried)

    def _default_learner(self, span: Span) -> Written:
        entry = self._names.declared(self._kind, self._kind.item.default_learner, "learner", span)
        return Written(entry, Call(entry.name, None, span))

    def _solved_by(self, learner: Entry) -> list[Entry]:
        return [kind for kind in self._names.registry.with_role("kind") if learner.item.solves(kind.item)]

    def _learner_takes_weights(self, learner: Written | None) -> bool:
        kinds = self._solved_by(learner.entry) if learner else []
        if not (learner and kinds):
            return True
        # Its arguments matter: an ensemble takes weights only if its members do.
        kind = self._kind if self._kind in kinds else kinds[0]
        try:
            estimator, *_ = build_estimator(self._names, learner.entry, learner.call, kind.item(), {})
        except Fault:  # they may suit the kind that it ends up with, and are checked there
            estimator = default_estimator(learner.entry, kind.item(), learner.call.span)
        return bool(weight_arguments(estimator))


def _kinds(route: Route) -> list[Entry]:
    return [hop.target for hop in route]
