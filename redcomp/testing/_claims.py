"""Looks for counter-examples to a stage's guarantee."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from .._engine.fitted import Node
from .._guarantees.replay import Replay, is_within
from .._plan.steps import StageStep
from ..plugin import Array, Problem, Want
from ._case import Case, least_loss, masses_of, row_losses, total_loss
from ._data import Sample, with_their_groups
from ._failure import CheckError, require
from ._scripted import Solved, fit_scripted

_SIZES = range(2, 7)
_FEW_SIZES = (3,)
_HOSTILE_ROWS = 18
_SINGLE_ROWS = 3
_CONDITIONALS = 12
_GROUPED_CONDITIONALS = 4


def check_claims(step: StageStep, rng: np.random.Generator) -> Iterator[str]:
    # A self-reduction meets every kind, and k matters only to the kind's way of combining answers.
    sizes = _FEW_SIZES if step.stage.source == "any" else _SIZES
    for k in [step.kind.fixed_classes] * 2 if step.kind.fixed_classes else sizes:
        node, trained, problem = _fit(step, rng, k, _HOSTILE_ROWS, 1, hostility=0)
        case, is_grouped = Case(node, problem), problem.groups is not None
        yield from _check_sizes(case, trained)
        # Bounds are tight where just one or two of the answers that a row needs are wrong.
        seldom = min(0.5, 3 * case.mass / case.mass_below if case.mass_below > case.mass else 0.5)
        if case.claims.error:
            _check_error(node, problem, rng)
            for hostility in (seldom, 1):
                node, _, problem = _fit(step, rng, k, _HOSTILE_ROWS, 1, hostility)
                _check_error(node, problem, rng)
            yield "hostile answers from below keep to its error bound"
        if case.claims.consistent:
            conditionals = _GROUPED_CONDITIONALS if is_grouped else _CONDITIONALS
            node, _, problem = _fit(step, rng, k, conditionals, 2 * k, hostility=0)
            _check_regret(node, problem, "it claims to be consistent, and every answer below is optimal")
            yield "optimal answers from below give no regret"
        if case.claims.regret:
            for hostility in (seldom, 1):
                conditionals = _GROUPED_CONDITIONALS if is_grouped else 1
                node, _, problem = _fit(step, rng, k, conditionals, 2 * k, hostility)
                _check_regret(node, problem, f"its regret bound, {case.claims.regret.written_in('r')}, fails")
            yield "hostile answers from below keep to its regret bound"


def _fit(
    step: StageStep, rng: np.random.Generator, k: int, n_distinct: int, repeats: int, hostility: float
) -> tuple[Node, list[Solved], Problem]:
    """The stage on rows whose one feature numbers a random weighted conditional."""
    n_rows = n_distinct * repeats
    X = np.arange(1.0, n_distinct + 1).repeat(repeats)[:, None]
    sample, weight = Sample.draw(step.kind, rng, n_rows, k), rng.uniform(0.2, 2, n_rows)
    problem = sample.problem(X, weight)
    if problem.groups is not None:
        problem = sample.problem(2**X, weight)  # a stage may subtract rows, so no two differences are equal
        assert problem.groups is not None
        if repeats > 1:  # regret is against the best answer for each x, so no x may have two contexts
            problem.features.groups = np.zeros_like(problem.groups)
        if problem.weight is not None and rng.random() < 0.5:  # some bounds are tight only with even weights
            _, first, group = np.unique(problem.groups, return_index=True, return_inverse=True)
            problem.weight = problem.weight[first[group]]
    return *fit_scripted(step, problem, hostility, rng), problem


def _check_sizes(case: Case, trained: list[Solved]) -> Iterator[str]:
    step, k = case.node.step, case.problem.n_classes
    stated = step.claims(k, step.kind.facts)
    for below, count in Counter(model.step for _, model in trained).items():
        field = "models" if below in step.pooled else "side_models"
        if (most := getattr(stated, field)) is not None:
            require(count <= most, f"with k = {k} it declares {field}={most}, but trains {count}")
            yield "it trains no more models than it declares"
    if (mass := case.claims.mass) is not None:
        if not is_within(case.mass_below, mass * case.mass, case.mass):
            found = case.mass_below / case.mass
            raise CheckError(f"it declares mass={mass:.4g}, but its sub-problems have {found:.4g}{case}")
        yield "its sub-problems have no more mass than it declares"


def _check_error(node: Node, problem: Problem, rng: np.random.Generator) -> None:
    """Audit some rows that have a loss, one by one, then a small set, then all of them."""
    step, order = node.step, rng.permutation(problem.n_rows)
    lossy = order[row_losses(node, problem)[order] > 0]
    subsets: list[Array] = [*lossy[:_SINGLE_ROWS, None], np.sort(order[:4]), np.sort(order)]
    if problem.groups is not None:
        subsets = [*(with_their_groups(problem.groups, rows) for rows in subsets[:-2]), *subsets[-2:]]
    measures: list[Want] = ["labels"]
    # Only for two classes are probabilities a vector that has a Brier loss.
    if step.kind.fixed_classes == 2 and "probabilities" in step.offers:
        measures += ["probabilities"] if step.claims(2, step.kind.facts).brier else []
    for of in measures:
        for rows in subsets:
            replay, subset = Replay(), problem.derive(rows=rows)
            replay.visit(node, subset, of, step.kind.facts)
            tally = replay.tallies[step]
            if tally.holds is False:
                case = Case(node, subset)
                claims = case.claims if of == "labels" else case.claims.brier
                what = step.kind.loss_name if of == "labels" else "Brier loss"
                what = what if case.claims.expected_loss is None else f"expected {what}"
                raise CheckError(
                    f"its error bound, {claims and claims.error}, fails: the {what} is "
                    f"{tally.loss / tally.mass:.4g}, but a loss below of {tally.loss_below:.4g} "
                    f"allows only {(tally.bound or 0) / tally.mass:.4g}{case}"
                )


def _check_regret(node: Node, problem: Problem, claim: str) -> None:
    if _broken_regret(node, problem) is None:
        return
    # One conditional alone is the easier counter-example to read.
    x = problem.X[:, 0]
    for subset in [*(problem.derive(rows=x == value) for value in np.unique(x)), problem]:
        if (found := _broken_regret(node, subset)) is not None:
            raise CheckError(f"{claim}: {found}")


def _broken_regret(node: Node, problem: Problem) -> str | None:
    if not masses_of(node, problem).any():
        return None
    case = Case(node, problem)
    bound, regret = case.claims.regret, case.loss - least_loss(node, problem)
    allowed = 0.0
    if bound:
        below = sum(total_loss(m, sub, bound.of) - least_loss(m, sub, bound.of) for sub, m in case.below)
        room = max(case.mass_below, case.mass * (case.claims.mass or 0))
        allowed = bound(max(below, 0) / room if room else 0)
    if is_within(regret, allowed * case.mass, case.mass):
        return None
    return f"the regret is {regret / case.mass:.4g}, where at most {allowed:.4g} is allowed{case}"
