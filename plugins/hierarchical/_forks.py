"""The nodes of a tree of paths at which there is a choice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from redcomp.plugin import Array

from ._paths import Path


class Fork(NamedTuple):
    """Slots below k are the classes; fork m fills slot k + m."""

    path: Path
    options: list[Path]
    """The children's names, each in a tuple. The empty one is for a path that ends here."""
    slots: list[int]
    """Where each option leads."""
    option_of: Array
    """Each class's option, or -1 if it lies elsewhere."""
    depth: int
    """How many choices are made, up to and with this one."""


def find_forks(paths: Sequence[Path]) -> list[Fork]:
    """Children come before their parents, so the first choice is the last fork."""
    forks: list[Fork] = []

    def slot_of(classes: list[int], level: int, depth: int) -> int:
        if len(classes) == 1:
            return classes[0]
        below = defaultdict(list)
        for c in classes:
            below[paths[c][level : level + 1]].append(c)
        if len(below) == 1:  # an only child needs no model
            return slot_of(classes, level + 1, depth)
        option_of = np.full(len(paths), -1, dtype=np.int32)
        for option, members in enumerate(below.values()):
            option_of[members] = option
        slots = [slot_of(members, level + 1, depth + 1) for members in below.values()]
        forks.append(Fork(paths[classes[0]][:level], list(below), slots, option_of, depth))
        return len(paths) + len(forks) - 1

    slot_of(list(range(len(paths))), 0, 1)
    return forks
