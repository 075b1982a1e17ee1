"""A fitted stack that begins with no rows, and goes on with a stream's batches."""

from typing import Any

import numpy as np

from .._engine.blocks import ConstantBlock
from .._engine.fitted import Leaf, Node
from .._engine.fitting import without_weightless
from .._engine.leaves import constant_leaf
from .._engine.predicting import predict_in_chunks
from .._engine.streaming import learn_batch
from .._engine.teaching import Teacher
from .._plan.plan import Plan
from .._plan.streaming import check_streams, step_with_fixed_classes
from .._tables.columns import Columns
from .._tables.preparation.hashed import HashedPreparation
from ..plugin import Prediction, Problem
from ..plugin._codec import GivenMetadata
from ..plugin._features import count_rows
from ..plugin.kit.labels import class_names
from .inputs import Rows
from .stack import FittedStack, encoded, settle


def begin(plan: Plan, rows: Rows, seed: int, **hashing: Any) -> FittedStack:
    """A model that has learned nothing yet, but has its encoding and preparation from these rows.

    `hashing` holds the arguments of `HashedPreparation.settle`.
    """
    check_streams(plan)
    rows = rows.counted()
    if not count_rows(rows.X):
        raise ValueError("sample_weight is zero for every row, which leaves nothing to begin from")
    encoding = plan.kind.stream_encoding(None, rows.y, GivenMetadata(plan.kind, rows.metadata))
    hashing["for_dense"] = any("dense" in step.takes for step in plan.learners)
    hashed = HashedPreparation.settle(rows.X, **hashing) if isinstance(rows.X, Columns) else None
    preparation, problem = settle(plan, rows, encoding, hashed)
    problem = problem.derive(rows=np.empty(0, np.intp))
    plan.kind.adopt(problem)
    return FittedStack(plan, constant_leaf(plan.top, problem, ConstantBlock()), encoding, preparation, seed)


def learn(
    stack: FittedStack, rows: Rows, n_jobs: int | None = None, *, fuse: bool = True, scored: bool = False
) -> tuple[float, float]:
    """Go on with a stream's next batch. Bad rows leave the model as it was.

    If `scored`, give the summed loss and mass of its answers for the rows, from before it learned them.
    """
    if rows.weight is not None and not count_rows((rows := rows.counted()).X):
        return 0.0, 0.0
    kind, known = stack.plan.kind, stack.encoding
    encoding = kind.stream_encoding(known, rows.y, GivenMetadata(kind, rows.metadata))
    if stack.preparation:
        rows = rows._replace(X=stack.prepared(rows.X))
    problem = encoded(stack.kind_over_features, rows, encoding)
    if encoding is not known:
        _check_late_classes(stack, problem)
    totals = _losses(stack, rows, problem if encoding is known else None, n_jobs) if scored else (0.0, 0.0)
    stack.teacher = stack.teacher or Teacher(stack.root)
    stack.teacher.start(n_jobs, fuse=fuse)
    stack.root = learn_batch(stack.root, without_weightless(problem), stack.teacher, stack.seed)
    stack.encoding, stack.n_rows, stack.record = encoding, stack.n_rows + problem.n_rows, {}
    return totals


def prepare_ahead(stack: FittedStack, columns: Columns) -> None:
    """Make the matrices that `learn` will need. Another thread may be learning meanwhile."""
    for step in stack.plan.learners:
        stack.prepared(columns).view(step.takes)


def _check_late_classes(stack: FittedStack, problem: Problem) -> None:
    root, top = stack.root, stack.plan.top
    if isinstance(root, Leaf) and isinstance(root.block, ConstantBlock):
        return
    known = (
        root.classes if isinstance(root, Node) else class_names(stack.encoding.get("classes", np.empty(0)))
    )
    late = set(problem.classes).difference(known)
    if late and (step := step_with_fixed_classes(top)):
        raise ValueError(
            f"{min(late)!r} first appears late, but {step.name} must know all classes from the start; "
            f"begin again, and list them in {top.kind_name}({top.kind.classes_parameter}=[...])"
        )


def _losses(
    stack: FittedStack, rows: Rows, problem: Problem | None, n_jobs: int | None
) -> tuple[float, float]:
    """Without a `problem`, the rows may hold classes that the tree does not know."""
    kind, is_unseen = stack.plan.kind, None
    if problem is None:
        problem, is_unseen = (
            encoded(stack.kind_over_features, rows, stack.encoding),
            kind.unseen(rows.y, stack.encoding),
        )
    kind.adopt(problem)
    labels = predict_in_chunks(stack.root, problem.features, "labels", n_jobs=n_jobs)
    losses, masses = kind.stream_losses(problem, Prediction(labels), stack.encoding), kind.row_masses(problem)
    losses = losses if is_unseen is None else np.where(is_unseen, 1, losses)
    return float(masses @ losses), float(masses.sum())
