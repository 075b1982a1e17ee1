"""Chunks, as BIO, BIOES, BILOU and BMES tags mark them."""

import math
import re

import numpy as np

from redcomp.plugin import Array

_CHUNK_TAG = re.compile(r"([BIMELSU])(?:-(.+))?")


def are_bio(classes: Array) -> bool:
    inside = [tag for tag in classes.tolist() if tag != "O"]
    are_marked = any(tag in ("B", "I") or "-" in str(tag) for tag in inside)  # S, M and L may be sizes
    return are_marked and all(_CHUNK_TAG.fullmatch(str(tag)) for tag in inside)


def chunk_f1(truth: Array, predicted: Array, groups: Array, weight: Array) -> float:
    """A chunk is found if its type and both ends are right. It weighs what its rows do on average."""
    order = np.argsort(groups, kind="stable")
    actual, claimed = (_chunks(tags[order], groups[order]) for tags in (truth, predicted))
    running = np.concatenate([[0], np.cumsum(weight[order])])

    def mass(chunks: set[tuple[int, int, str]]) -> float:
        return math.fsum((running[stop] - running[start]) / (stop - start) for start, stop, _ in chunks)

    total = mass(actual) + mass(claimed)
    return 2 * mass(actual & claimed) / total if total else 1.0


def _chunks(tags: Array, groups: Array) -> set[tuple[int, int, str]]:
    """Each chunk's start, stop and type. An inner or last tag with no chunk to continue begins one."""
    found: list[tuple[int, int, str]] = []
    is_open = False
    for row, tag in enumerate(tags.tolist()):
        if match := _CHUNK_TAG.fullmatch(str(tag)):
            place, phrase = match.groups("")
            if (
                is_open
                and place in "IMEL"
                and found[-1][1:] == (row, phrase)
                and groups[row] == groups[row - 1]
            ):
                found[-1] = (found[-1][0], row + 1, phrase)
            else:
                found.append((row, row + 1, phrase))
            is_open = place in "BIM"
    return set(found)
