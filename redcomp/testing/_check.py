"""`check_stage`: every check, on every variant of a stage."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterator

import numpy as np

from .._plan.steps import StageStep
from ..plugin import Stage
from ._behaviour import check_behaviour
from ._claims import check_claims
from ._failure import StageCheckError
from ._handing_down import check_handing_down
from ._variants import variants_of


def check_stage(stage: str | type[Stage] | Stage, *, seed: int = 0) -> list[str]:
    """Test a stage on random data, and give a phrase for each check that it passed.

    `stage` is an installed stage's name or call, a class (installed or not) or an instance. It is tried on
    every kind that it takes. A name or class is also tried with each value of its `Literal` and `bool`
    parameters, and with its `variants`. The first failure raises `StageCheckError` with a counter-example.
    A claim that the stage does not make is not checked, and gets no phrase.

    >>> "hostile answers from below keep to its error bound" in check_stage("ovo")
    True
    """
    variants = variants_of(stage)
    passed: Counter[str] = Counter()
    for title, step in variants.items():
        try:
            with warnings.catch_warnings(action="ignore"):  # learners complain about such tiny problems
                passed.update(dict.fromkeys(_checks(step, np.random.default_rng(seed)), 1))
        except StageCheckError as error:
            raise StageCheckError(f"{title} (seed {seed}): {error}") from error.__cause__
        except Exception as error:
            raise StageCheckError(f"{title} (seed {seed}) raised {type(error).__name__}: {error}") from error
    return [
        phrase if count == len(variants) else f"{phrase} ({count} of {len(variants)} variants)"
        for phrase, count in passed.items()
    ]


def _checks(step: StageStep, rng: np.random.Generator) -> Iterator[str]:
    yield from check_behaviour(step, rng)
    yield from check_handing_down(step, rng)
    yield from check_claims(step, rng)
