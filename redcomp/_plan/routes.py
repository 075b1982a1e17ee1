"""Ways from one kind to another, over the graph whose nodes are kinds and whose edges are stages."""

import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import networkx as nx

from ..plugin import Kind, Stage
from .registry import Entry, Registry


class Hop(NamedTuple):
    """One stage, applied to one kind."""

    entry: Entry
    stage: type[Stage]
    source: Entry
    target: Entry
    rank: int = 0

    @property
    def asks_for_weights(self) -> bool:
        """Read from the class, since a route is chosen before its stages have parameters."""
        needs: object = self.stage.needs
        return needs == "weights"


Route = tuple[Hop, ...]


def hop_for(registry: Registry, entry: Entry, kind: Entry) -> Hop | None:
    """The stage of that name which takes this kind, if there is one."""
    return next(iter(hops_for(registry, entry, kind)), None)


def hops_for(registry: Registry, entry: Entry, kind: Entry, rank: int = 0) -> list[Hop]:
    """All of them, where they differ in their targets."""
    hops = []
    for stage in entry.stages_for(kind.item):
        target = kind if stage.target == "same" else registry.find_for(entry, stage.target, "kind")
        if target and (stage.source == "any" or registry.find_for(entry, stage.source, "kind") is kind):
            hops.append(Hop(entry, stage, kind, target, rank))
    return hops


def default_hops(registry: Registry, kind: Entry) -> list[Hop]:
    if kind not in registry.routes:
        entries = enumerate(registry.find_for(kind, name, "stage") for name in kind.item.defaults)
        registry.routes[kind] = [
            h for n, entry in entries if entry for h in hops_for(registry, entry, kind, n)
        ]
    return list(registry.routes[kind])


def all_hops(registry: Registry, kind: Entry) -> list[Hop]:
    return [hop for entry in registry.with_role("stage") for hop in hops_for(registry, entry, kind)]


def takes(registry: Registry, step: Entry, kind: Entry) -> bool:
    """Whether a stage, kind or learner can follow this kind with no gap."""
    if step.role == "stage":
        return hop_for(registry, step, kind) is not None
    return step is kind if step.role == "kind" else bool(step.item.solves(kind.item))


def kind_graph(registry: Registry, hops_from: Callable[[Registry, Entry], list[Hop]]) -> nx.DiGraph:
    """Each edge lists, as `hops`, the stages that lead from one kind to the other."""
    graph = nx.DiGraph()
    for kind in registry.with_role("kind"):
        graph.add_node(kind)
        for hop in hops_from(registry, kind):
            if hop.target is not kind:
                graph.add_edge(kind, hop.target)
                graph.edges[kind, hop.target].setdefault("hops", []).append(hop)
    return graph


def routes_along(graph: nx.DiGraph, kinds: Iterable[Entry]) -> list[Route]:
    return list(itertools.product(*(graph.edges[edge]["hops"] for edge in itertools.pairwise(kinds))))


def shortest_routes(graph: nx.DiGraph, start: Entry, is_goal: Callable[[Entry], bool]) -> list[Route]:
    """Every shortest route to a kind that is a goal, best ranked first."""
    for layer in nx.bfs_layers(graph, start):
        goals = [kind for kind in layer if is_goal(kind)]
        paths = (path for goal in goals for path in nx.all_shortest_paths(graph, start, goal))
        if routes := [route for path in paths for route in routes_along(graph, path)]:
            return sorted(routes, key=lambda route: [hop.rank for hop in route])
    return []


def carried_after(hop: Hop, carried: frozenset[str]) -> frozenset[str]:
    """What a stage's sub-problems carry, given what its problem does."""
    carried = carried - set(hop.stage.removes)
    if hop.target is not hop.source:
        if "class_costs" in carried:
            carried = carried - {"class_costs"} | {"costs"}
        if "class_costs" not in hop.stage.adds:
            carried |= set(hop.target.item().carries)
    return carried | set(hop.stage.adds)


def needs_weights(route: Route, carried: frozenset[str]) -> bool:
    """Whether a learner at the end of the route would have to take weights."""
    for hop in route:
        carried = carried_after(hop, carried)
    return bool(carried & {"costs", "class_costs"})


def sampling_step(registry: Registry, kind: Kind, n_rows: int) -> str | None:
    """A step that trains what is below it on so many rows, if any stage offers that."""
    for entry in registry.with_role("stage"):
        if (stage := entry.stage_for(type(kind))) and stage.row_limit:
            return f"{registry.spelling(entry)}({stage.row_limit}={n_rows})"
    return None


def rounded_down(n_rows: float) -> int:
    """A round number a little below this one."""
    return max(1, int(float(f"{0.9 * n_rows:.2g}")))
