"""Online leaves as one block. Those of one width share a bank; in a chain, each has its own."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from redcomp.plugin import Array, Features, Lesson, Prediction, State, Want

from .._linear_answers import LinearAnswers
from .bank import Bank, stored
from .inputs import as_matrix, course_of, rows_of
from .narrow import NarrowBank
from .settings import Settings
from .tallies import bounds_of, clipped
from .wide import WideBank

MOST_NARROW = 1000
_ADDED_COLUMNS = operator.attrgetter("columns")
Schedule = Callable[[Sequence[Lesson]], Iterable[Sequence[Lesson]]]


class OnlineBlock(LinearAnswers):
    chunk_cells = 2**19

    def __init__(self, settings: Settings) -> None:
        self.settings, self.is_classifier = settings, settings.is_classifier
        self.widths: list[int] = []
        """Of each leaf, with its added columns; 0 until its first lesson."""
        self._seats: list[int] = []  # where each leaf is in its bank
        self._banks: dict[int, Bank] = {}
        self._lookup: Array | None = None
        self._known_norms: dict[int, float] = {}

    def add_leaf(self) -> int:
        self.widths.append(0)
        self._seats.append(0)
        self._lookup = None
        return len(self.widths) - 1

    def partial_fit(self, X: Any, lessons: Sequence[Lesson], n_threads: int) -> None:
        X = as_matrix(X)
        if any(map(_ADDED_COLUMNS, lessons)):
            self._check_beside(X, lessons)
            for lesson in lessons:
                self.partial_fit(*with_own_matrix(X, lesson), n_threads)
        elif lessons:
            self.learn(X, lessons, n_threads)

    def learn(
        self, X: Any, lessons: Sequence[Lesson], n_threads: int, schedule: Schedule | None = None
    ) -> None:
        """From a matrix, with no added columns. A schedule turns the lessons into several rounds of them."""
        n_rows, width = X.shape
        bank, widths = self._bank(width), self.widths
        new = [lesson.place for lesson in lessons if widths[lesson.place] != width]
        for seat, place in enumerate(new, bank.n_leaves):
            self._check_width(place, width)
            self._seats[place] = seat
        rows, is_first = bank.read(X), True
        for part in schedule(lessons) if schedule else (lessons,):
            course = course_of(part, self._seats, n_rows, bank.limit)
            if self.settings.is_classifier and self.settings.loss == "squared":
                course.targets[:] = 2 * course.targets - 1
            if is_first:  # nothing more can be refused
                self._seat(new, bank)
                rows, is_first = bank.admit(rows), False
            bank.learn(rows, course, n_threads)

    def answer(self, features: Features, which: Array, want: Want) -> Prediction:
        return self._prediction(self._outputs(features, which[None]), which, want)

    def answer_each(self, features: Features, which: Array, want: Want) -> Array:
        outputs = self._outputs(features, which[:, None])[:, 0]
        answers: Array = getattr(self._prediction(outputs, which, want), want)
        return answers

    def answer_traced(self, features: Features, which: Array, want: Want) -> Prediction:
        """All leaves of X's width share one product."""
        X = features.matrix()
        places = np.flatnonzero(np.array(self.widths) == X.shape[1]).tolist()
        if self not in X.memo:
            columns, weights, intercepts = zip(
                *map(self.plain, places), strict=True
            )  # columns are the bank's
            outputs = X[:, columns[0]] @ np.column_stack(weights) + np.array(intercepts)
            low, high = np.array([self.bounds(place) for place in places]).T
            X.memo[self] = outputs if np.isinf([low, high]).all() else clipped(outputs, low, high)
        return self._prediction(X.memo[self][:, np.searchsorted(places, which)], which, want)

    def plain(self, place: int) -> tuple[Array, Array, float]:
        """Some columns, their weights in X's own units, and the intercept. Other weights are 0."""
        return self._banks[self.widths[place]].plain(self._seats[place])

    def bounds(self, place: int) -> tuple[float, float]:
        """The range, often infinite, to which the leaf's answers are clipped."""
        low, high = bounds_of(self._banks[self.widths[place]].tallies[self._seats[place]])
        return float(low), float(high)

    def to_estimators(self, unfitted: Any) -> list[Any]:
        blocks = (OnlineBlock.from_state(self._state_of([place])) for place in range(len(self.widths)))
        return [type(unfitted)(**unfitted.get_params()).holding(block) for block in blocks]

    def to_state(self) -> State:
        return self._state_of(list(range(len(self.widths))))

    @classmethod
    def from_state(cls, state: State) -> OnlineBlock:
        block = cls(Settings(**state["settings"]))
        widths = stored(state, "widths", np.int64, np.size(state["widths"]))
        groups = list(_by_width(widths))
        if (widths < 0).any() or len(groups) != len(state["banks"]):
            raise ValueError("the widths of its online leaves do not match their weights")
        seats = np.zeros_like(widths)
        for (width, places), kept in zip(groups, state["banks"], strict=True):
            bank = block._banks[width] = block._bank(width)
            bank.restore(kept, len(places))
            seats[places] = range(len(places))
        block.widths, block._seats = widths.tolist(), seats.tolist()
        return block

    def __reduce__(self) -> tuple[Any, ...]:
        return OnlineBlock.from_state, (self.to_state(),)

    def _state_of(self, places: list[int]) -> State:
        widths, seats = (np.array([each[p] for p in places], np.int64) for each in (self.widths, self._seats))
        settings = dataclasses.asdict(self.settings)
        return {
            "settings": {name: np.asarray(value).item() for name, value in settings.items()},
            "widths": widths,
            "banks": [self._banks[width].state_of(seats[at]) for width, at in _by_width(widths)],
        }

    def _bank(self, width: int) -> Bank:
        return self._banks.get(width) or (WideBank if width > MOST_NARROW else NarrowBank)(
            width, self.settings
        )

    def _seat(self, new: list[int], bank: Bank) -> None:
        self._known_norms.clear()
        if new:
            bank.grow_to(bank.n_leaves + len(new))
            self._banks[bank.width], self._lookup = bank, None
            for place in new:
                self.widths[place] = bank.width

    def _check_width(self, place: int, width: int) -> None:
        if self.widths[place] not in (0, width):
            raise ValueError(
                f"X has {width} features, but online is expecting {self.widths[place]} features as input"
            )

    def _check_beside(self, X: Any, lessons: Sequence[Lesson]) -> None:
        """Leaves with added columns learn in turn, so whatever one would refuse must be found beforehand."""
        widths = [X.shape[1] + sum(block.shape[1] for block in lesson.columns) for lesson in lessons]
        limit = self._bank(max(widths)).limit
        rows_of(X, limit)
        course_of(lessons, self._seats, X.shape[0], limit)
        for lesson, width in zip(lessons, widths, strict=True):
            self._check_width(lesson.place, width)
            if any(block.shape[0] != len(lesson.y) for block in lesson.columns):
                raise ValueError("a leaf's added columns and targets differ in number")
        for block in {id(block): block for lesson in lessons for block in lesson.columns}.values():
            rows_of(block, limit)

    def _outputs(self, features: Features, which: Array) -> Array:
        X = as_matrix(features.matrix())
        if self._lookup is None:
            self._lookup = np.array([self.widths, self._seats], np.int64)
        widths, seats = self._lookup.take(which, axis=1)
        if np.count_nonzero(wrong := widths != X.shape[1]):
            raise ValueError(f"X has {X.shape[1]} features, but was fitted with {widths[wrong][0]}")
        return self._bank(X.shape[1]).outputs(X, seats)

    def _norms(self, which: Array) -> Array:
        for place in set(which.tolist()) - self._known_norms.keys():
            self._known_norms[place] = float(np.linalg.norm(self.plain(place)[1]))
        return np.array([self._known_norms[place] for place in which.tolist()])


def with_own_matrix(X: Any, lesson: Lesson) -> tuple[Any, list[Lesson]]:
    """The lesson's rows beside its added columns, and the lesson for that matrix."""
    return Features(X, lesson.rows, lesson.columns).matrix(), [lesson._replace(rows=None, columns=())]


def _by_width(widths: Array) -> Iterator[tuple[int, Array]]:
    return ((width, np.flatnonzero(widths == width)) for width in np.unique(widths[widths > 0]).tolist())
