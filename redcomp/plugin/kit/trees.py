"""A balanced binary tree over classes, and the way down it."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import Array, Models, Problem, Rounds


class Match(NamedTuple):
    """An inner node. Slots below k are the classes; match m fills slot k + m."""

    slot: int
    left: int
    right: int
    classes: range
    first_right: int
    """The first of `classes` that lies on the right."""

    def name(self, class_names: Sequence[str]) -> str:
        """What messages call the match, such as "a/b or c"."""

        def side(start: int, stop: int) -> str:
            members = class_names[start:stop]
            return "/".join(members) if len(members) <= 3 else f"{members[0]}..{members[-1]}"

        return f"{side(self.classes.start, self.first_right)} or {side(self.first_right, self.classes.stop)}"


@functools.lru_cache(maxsize=64)
def bracket(n_classes: int) -> list[list[Match]]:
    """The matches, level by level from the bottom. The left side takes the odd class."""
    levels: list[list[range]] = [[] for _ in range((n_classes - 1).bit_length())]

    def halves(classes: range) -> tuple[range, range]:
        middle = (len(classes) + 1) // 2
        return classes[:middle], classes[middle:]

    def place(classes: range) -> None:
        if len(classes) > 1:
            for half in halves(classes):
                place(half)
            levels[(len(classes) - 1).bit_length() - 1].append(classes)

    def match(classes: range) -> Match:
        left, right = halves(classes)
        return Match(slots[classes], slots[left], slots[right], classes, right.start)

    place(range(n_classes))
    in_order = [*(range(c, c + 1) for c in range(n_classes)), *(span for level in levels for span in level)]
    slots = {classes: slot for slot, classes in enumerate(in_order)}
    return [[match(classes) for classes in level] for level in levels]


@functools.lru_cache(maxsize=64)
def _sides(n_classes: int) -> Array:
    return np.array([(match.left, match.right) for level in bracket(n_classes) for match in level])


def descend(models: Models, problem: Problem) -> Rounds:
    """Each row's class, from a model for each match of `bracket`, in its order. Yes means right.

    Only the matches on a row's path are asked. Call it with `yield from`.
    """
    k = problem.n_classes
    slot = np.full(problem.n_rows, 2 * k - 2)
    while len(rows := np.flatnonzero(slot >= k)):
        matches = slot[rows] - k
        asked = problem if len(rows) == problem.n_rows else problem.derive(rows=rows)
        goes_right = yield models.ask(asked, which=matches)
        slot[rows] = _sides(k)[matches, goes_right.astype(np.intp)]
    return slot
