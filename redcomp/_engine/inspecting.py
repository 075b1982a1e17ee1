"""Looks into a fitted tree's leaves: their scikit-learn estimators, and their size."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..plugin import Block
from .blocks import without_view
from .fitted import Fitted, Leaf


def named_estimators(root: Fitted, unfitted: Mapping[str, Any]) -> dict[str, Any]:
    """Each leaf once, in the order of training, under the sub-problems that lead to it.

    `unfitted` holds the estimator of each learner, by the id of its step.
    """
    by_block: dict[Block, list[Any]] = {}
    seen: set[tuple[Block, int]] = set()
    found: dict[str, Any] = {}
    for path, leaf in leaves_of(root):
        if (leaf.block, leaf.index) in seen:
            continue
        seen.add((leaf.block, leaf.index))
        if leaf.block not in by_block:
            by_block[leaf.block] = leaf.block.to_estimators(unfitted.get(leaf.step.id))
        name = " -> ".join(path) or leaf.step.name
        name += f" #{len(found) + 1}" * (name in found)
        found[name] = by_block[leaf.block][leaf.index]
    return found


def count_bytes(root: Fitted) -> int:
    """Of the arrays that its fused leaves would put in a model file."""

    def size(state: Any) -> int:
        if isinstance(state, dict):
            return sum(map(size, state.values()))
        return sum(map(size, state)) if isinstance(state, list | tuple) else int(getattr(state, "nbytes", 0))

    blocks = {without_view(leaf.block) for _, leaf in leaves_of(root)}
    return sum(size(block.to_state()) for block in blocks)


def leaves_of(model: Fitted, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Leaf]]:
    if isinstance(model, Leaf):
        yield path, model
        return
    for position, child in enumerate(model.children):
        label = model.labels[position] if model.labels else f"{model.step.name}[#{position + 1}]"
        yield from leaves_of(child, (*path, label))
