from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from redcomp.plugin import Array, Guarantee, Prediction, Predictions, Problem, Stage, hookimpl

from .cyclic import Cyclic


def half_circles(period: int) -> Array:
    """Entry (a, p) says whether the half circle that starts at a holds the place p."""
    places = np.arange(period)
    return (places - places[:, None]) % period < period // 2


@dataclass(frozen=True)
class Arcs(Stage):
    """One binary problem per half circle: is the place on it? The place that fits most answers wins."""

    name, source, target, gives = "arcs", "cyclic", "binary", ()

    @hookimpl
    def transform_data(self, problem: Problem, kind: Cyclic) -> Iterator[Problem]:
        for start, holds in enumerate(half_circles(kind.period)):
            yield problem.derive(y=holds[problem.y], name=f"the half from {start}")

    @hookimpl
    def transform_prediction(self, predictions: Predictions, kind: Cyclic) -> Prediction:
        agreement = np.where(predictions.labels, 1, -1) @ half_circles(kind.period)
        return Prediction(labels=agreement.argmax(axis=1))

    @hookimpl
    def guarantee(self, kind: Cyclic) -> Guarantee:
        """Places d apart differ on 2d arcs, so an answer that is off by d takes at least d mistakes."""
        return Guarantee.linear(kind.period, consistent=False, mass=kind.period, models=kind.period)
