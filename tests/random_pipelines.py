"""Random stacks of the installed stages."""

import dataclasses
import typing

from redcomp._plan.registry import installed
from redcomp._plan.routes import all_hops

COUNTS = ("draws", "members", "rounds", "folds", "thresholds", "votes")


def pick(rng, options):
    return options[rng.integers(len(options))]


def terminal_call(hop, members):
    if hop.stage.answers_from == "over":  # with the default tolerance, two solvers may stop 1% apart
        over = "ridge" if hop.target.name == "regression" else "logistic"
        members = [*members, f"over={over}(tol=1e-10)", "folds=2"]
    return f"{installed().spelling(hop.entry)}({', '.join(members)})"


def random_call(rng, hop, depth, end, allowed=None):
    call = installed().spelling(hop.entry)
    if hop.stage.terminal:
        members = [random_steps(rng, hop.target, depth - 1, end, allowed) for _ in range(rng.integers(1, 4))]
        return terminal_call(hop, members)
    hints, arguments = typing.get_type_hints(hop.stage), []
    for name in (field.name for field in dataclasses.fields(hop.stage)):
        if typing.get_origin(hints[name]) is typing.Literal:
            arguments.append(f"{name}={pick(rng, typing.get_args(hints[name]))}")
        elif hints[name] is bool:
            arguments.append(f"{name}={rng.random() < 0.3}")
        elif name in COUNTS:
            arguments.append(f"{name}={rng.integers(2, 4)}")
    return f"{call}({', '.join(arguments)})"


def random_steps(rng, kind, depth, end, allowed=None):
    """`end(kind)` gives the learner for the kind that is reached, and `allowed(hop)` limits the stages."""
    if depth <= 0 or not (hops := list(filter(allowed, all_hops(installed(), kind)))):
        return end(kind)
    hop = pick(rng, hops)
    call = random_call(rng, hop, depth, end, allowed)
    return (
        call if hop.stage.terminal else f"{call} -> {random_steps(rng, hop.target, depth - 1, end, allowed)}"
    )


def sample_for(text, kind, rng, n_rows, k):
    """`threshold` needs both of a row's costs."""
    y, metadata = kind.sample(rng, n_rows, k)
    if kind.name == "asymmetric" and "cost" in metadata and "threshold" in text:
        metadata = {"fn": metadata["cost"], "fp": metadata["cost"][::-1]}
    return y, metadata
