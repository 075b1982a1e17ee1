"""Quantities that several stages' guarantees are stated in."""

import math

import numpy as np

from .. import Bound, Evidence, Guarantee, Number, formula


def depth(k: Number) -> Number:
    """The depth of a balanced binary tree over k classes: a formula, if k is unknown."""
    return formula("⌈log₂ {}⌉", lambda k: (k - 1).bit_length(), k)


def ceiling(numerator: Number, denominator: Number) -> Number:
    """The quotient, rounded up: a formula, if either is unknown."""
    return formula("⌈{}/{}⌉", lambda a, b: math.ceil(a / b), numerator, denominator)


def cost_range(evidence: Evidence | None) -> float:
    """The widest range of one row's costs, where `y` is a table of costs. Without data it is the unit."""
    return 1 if evidence is None else float(np.ptp(evidence.problem.y, axis=1).max())


def plurality_guarantee(n_models: Number, k: Number) -> Guarantee:
    """The claims of a vote among `n_models` models of k classes, whose probabilities are averaged.

    A wrong winner means that half the voters are wrong, but it needs only one vote in k itself.
    """
    error, regret = Bound(n_models / ceiling(n_models, 2)), Bound(n_models / ceiling(n_models, k))
    mean = Bound(1, of="probabilities")
    return Guarantee(
        error, regret, True, mass=n_models, models=n_models, brier=Guarantee(mean, mean, mass=n_models)
    )
