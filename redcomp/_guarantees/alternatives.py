"""Other routes from a plan's kind to its learner, and which of them promises more."""

import itertools
import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import networkx as nx

from .._language.values import write_call
from .._plan.parameters import changed_values, default_of, literal_choices, type_hints, value_fields
from .._plan.plan import Plan
from .._plan.registry import Registry, installed
from .._plan.resolve import resolve
from .._plan.routes import Hop, all_hops, kind_graph, routes_along
from ..plugin import Bound
from .compose import StackGuarantee, compose

_TYPICAL_CLASSES = 10  # formulas in k cannot be ordered, so they are compared at one size
_MOST_CLASSES = 1024  # a stage may build its whole code or bracket to state its bound
_MOST_CANDIDATES = 300
_MOST_STAGES = 4

_Advantage = Literal["consistency", "error", "regret"]


class Alternative(NamedTuple):
    """A route that promises more, with `n_classes` classes, in what `better_in` names."""

    plan: Plan
    guarantee: StackGuarantee
    better_in: _Advantage
    n_classes: int | None


def better_route(
    plan: Plan, n_classes: int | None = None, registry: Registry | None = None
) -> Alternative | None:
    """A consistent route if the plan is not one, or else one with a lower factor and no higher one."""
    if n_classes is None and plan.kind.fixed_classes is None:
        n_classes = _TYPICAL_CLASSES
    own = _quick_guarantee(plan, n_classes)
    if own is None:
        return None
    found = []
    for other in _other_routes(plan, registry or installed()):
        theirs = _quick_guarantee(other, n_classes)
        if theirs and theirs.loss == own.loss and (better_in := _advantage(theirs, own)):
            found.append(Alternative(other, theirs, better_in, n_classes))
    return min(found, key=_preference, default=None)


def _other_routes(plan: Plan, registry: Registry) -> Iterator[Plan]:
    """Only routes that end in the same kind, since the leaves' losses must be alike to be compared."""
    top, ends = plan.top, {step.text(): step.kind_name for step in plan.learners}
    if len(ends) > 1:
        return
    [(learner, last_kind)] = ends.items()
    graph = kind_graph(registry, all_hops)
    kinds = {registry.spelling(kind): kind for kind in graph}
    paths = nx.all_simple_paths(graph, kinds[top.kind_name], kinds[last_kind], cutoff=_MOST_STAGES)
    candidates = (
        calls
        for path in sorted(paths, key=len)
        for route in routes_along(graph, path)
        for calls in itertools.product(*(_calls(registry, hop) for hop in route))
        if calls
    )
    start = write_call(top.kind_name, changed_values(top.kind))
    for calls in itertools.islice(candidates, _MOST_CANDIDATES):
        try:
            other = resolve(" -> ".join([start, *calls, learner]), registry=registry)
        except ValueError:  # as where a stage needs what this learner cannot give
            continue
        if other != plan:
            yield other


def _calls(registry: Registry, hop: Hop) -> list[str]:
    """The stage with each combination of the choices that its parameters list, the defaults first."""
    stage: type = hop.stage
    hints = type_hints(stage)
    settings = [
        [{}, *({name: choice} for choice in literal_choices(hints[name]) if choice != default_of(field))]
        for name, field in value_fields(stage).items()
    ]
    return [
        write_call(registry.spelling(hop.entry), {key: value for s in chosen for key, value in s.items()})
        for chosen in itertools.product(*settings)
    ]


def _quick_guarantee(plan: Plan, n_classes: int | None) -> StackGuarantee | None:
    """None where a stage would have too many classes, or refuses this number of them."""
    try:
        return compose(plan, n_classes, _MOST_CLASSES)
    except ValueError:
        return None


def _advantage(theirs: StackGuarantee, own: StackGuarantee) -> _Advantage | None:
    if bool(theirs.consistent) != bool(own.consistent):
        return "consistency" if theirs.consistent else None
    error, regret = _compare_bounds(theirs.error, own.error), _compare_bounds(theirs.regret, own.regret)
    if error is None or regret is None or max(error, regret) > 0:
        return None
    return "error" if error < 0 else "regret" if regret < 0 else None


def _compare_bounds(theirs: Bound | None, own: Bound | None) -> int | None:
    """-1 if theirs is the better bound, 1 if the worse, 0 if they are equal, None if they are unlike."""
    if theirs is None or own is None:
        return (theirs is None) - (own is None)
    if theirs == own:
        return 0
    if theirs.of != own.of or theirs.factor is None or own.factor is None:
        return None
    return 0 if math.isclose(theirs.factor, own.factor) else -1 if theirs.factor < own.factor else 1


def _preference(found: Alternative) -> tuple[float, ...]:
    """Consistency, then low factors; among equals, the first found, which is the shortest."""
    bounds = [found.guarantee.error, found.guarantee.regret]
    factors = [math.inf if not bound or bound.factor is None else round(bound.factor, 9) for bound in bounds]
    return (0, *reversed(factors)) if found.better_in == "consistency" else (1, *factors)
