"""A model's answers beside the truth, so that any of the rows can be scored without asking it again."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..plugin import Array, Kind, Prediction, State, Want
from ..plugin._codec import GivenMetadata
from ..plugin._rows import concatenate, take_rows
from .inputs import Rows

Found = TypeVar("Found")


class Tested(NamedTuple):
    kind: Kind
    encoding: State
    rows: Rows
    """X holds only each row's position in its table, and `groups` what was drawn together."""
    answers: dict[Want, Any]
    """Decoded."""

    def judged(self, judge: Callable[..., Found]) -> Found:
        """By a method of the kind that has the parameters of `metrics`."""
        metadata = GivenMetadata(self.kind, self.rows.metadata)
        return judge(self.rows.y, Prediction(**self.answers), self.encoding, self.rows.weight, metadata)

    def metrics(self) -> dict[str, float]:
        return self.judged(self.kind.metrics)

    def take(self, chosen: Array) -> Tested:
        answers = {want: take_rows(values, chosen) for want, values in self.answers.items()}
        return self._replace(rows=self.rows.take(chosen), answers=answers)

    def regrouped(self, groups: Array) -> Tested:
        """Under other numbers for its groups, which the kind's metrics then go by too."""
        own = {self.kind.group_metadata: groups} if self.kind.group_metadata in self.rows.metadata else {}
        return self._replace(rows=self.rows._replace(groups=groups, metadata={**self.rows.metadata, **own}))

    @classmethod
    def joined(cls, parts: Sequence[Tested]) -> Tested:
        """Of parts under one encoding, which share no group."""

        def whole(values: Sequence[Any]) -> Any:
            return None if values[0] is None else concatenate(list(values))

        first, (X, y, weight, metadata, groups, *_) = parts[0], zip(*(p.rows for p in parts), strict=True)
        rows = Rows(
            whole(X), whole(y), whole(weight), {n: whole([m[n] for m in metadata]) for n in metadata[0]}
        )
        answers = {want: whole([part.answers[want] for part in parts]) for want in first.answers}
        joined = first._replace(rows=rows, answers=answers)
        if groups[0] is None:
            return joined
        starts = np.cumsum([0, *(each.max() + 1 for each in groups[:-1])])
        return joined.regrouped(whole([each + start for each, start in zip(groups, starts, strict=True)]))


def record_of(metrics: Mapping[str, float], method: str, *, held_out: bool = True) -> State:
    """For `FittedStack.record`, which is kept as JSON."""
    finite = {name: float(value) for name, value in metrics.items() if np.isfinite(value)}
    return {"metrics": finite, "method": method, "held_out": held_out}
