"""Seeds that follow a problem's place in the stack, so that no result depends on the order of work."""

from typing import Any

from .._plan.introspection import parameters_named

_MASK = 2**64 - 1


def child_seed(seed: int, position: int) -> int:
    """One step of SplitMix64: a hundred times cheaper than spawning a SeedSequence for every leaf."""
    z = (seed + (position + 1) * 0x9E3779B97F4A7C15) & _MASK
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & _MASK
    z = ((z ^ (z >> 27)) * 0x94D049BB133111EB) & _MASK
    return z ^ (z >> 31)


def unseeded(estimator: Any) -> list[str]:
    """The keys, for `set_params`, of the seeds that the user left open."""
    return [key for key, seed in parameters_named(estimator, "random_state").items() if seed is None]


def estimator_seed(seed: int) -> int:
    """Within the range that every library takes."""
    return seed % (2**31 - 1)
