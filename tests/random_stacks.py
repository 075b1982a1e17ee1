"""A stack for every number, over all kinds and third parties' plugins, and awkward data for it."""

import contextlib
import functools
import re
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import installing
import numpy as np
import pandas as pd
import polars as pl
from random_pipelines import pick, random_call, random_steps, sample_for, terminal_call
from scipy import sparse
from sklearn.utils import get_tags

from redcomp import PipelineError, parse, register
from redcomp._plan.introspection import weight_arguments
from redcomp._plan.registry import REGISTERED, installed
from redcomp._plan.routes import all_hops
from redcomp.plugin import Prediction, Stage, hookimpl
from redcomp.plugin._rows import take_rows

N_ROWS = 24
TESTS = Path(__file__).parent
# Tight tolerances let fused and unfused fits be compared closely.
LEARNERS = [
    *["logistic(tol=1e-10)", "ridge(tol=1e-10)", "svm(tol=1e-8)", "linear_svm(tol=1e-10)"] * 3,
    *["tree(max_depth=2)", "knn(n_neighbors=3)", "naive_bayes", "forest(n_estimators=2)", "hgb(max_iter=2)"],
    *["mlp(max_iter=2)", "linear", "gaussian", "mixture", "kmeans", "svdd", "online"],
    *["plane", "prior", "bernoulli", "GaussianProcessClassifier(optimizer=None)"],
]
STREAMING_LEARNERS = [*["online"] * 4, "naive_bayes", "bernoulli"]
STARTS = {
    "asymmetric": ["asymmetric", "asymmetric(fn=3)"],
    "multilabel": ["multilabel", "multilabel(loss=subset)"],
    "multioutput": ["multioutput", "multioutput(loss=subset)"],
    "quantile": ["quantile", "quantile(q=[0.2, 0.9])"],
}


def read_only(X):
    X.flags.writeable = False
    return X


def unprepared(X):
    gappy, level = np.where(X[:, 0] > 1, np.nan, X[:, 0] * 1000), np.where(X[:, 1] > 0, "high", "low")
    return pd.DataFrame({"a": gappy, "level": level, "b": X[:, 1], "c": X[:, 2]})


CONTAINERS = {
    "unprepared": unprepared,
    "array": np.asarray,
    "sparse": sparse.csr_matrix,
    "float32": lambda X: X.astype(np.float32),
    "read-only": read_only,
    "pandas": lambda X: pd.DataFrame(X, columns=list("abc"), index=np.arange(len(X))[::-1]),
    "polars": lambda X: pl.DataFrame(X, schema=list("abc")),
}


@dataclass(frozen=True)
class Outlying(Stage):
    """Reads X itself, to leave out the row that lies farthest out."""

    name, source, target, gives = "outlying", "binary", "same", ("scores", "probabilities")

    @hookimpl
    def transform_data(self, problem, replay):
        if replay:
            return problem.derive()
        X = problem.X.toarray() if sparse.issparse(problem.X) else np.asarray(problem.X, dtype=float)
        return problem.derive(rows=np.arange(len(X)) != np.nan_to_num(X[:, -1]).argmax())


@dataclass(frozen=True)
class RowByRow(Stage):
    """Decodes in a Python loop, of which no graph can be made."""

    name, source, target, needs, gives = "row_by_row", "multiclass", "binary", "scores", ()
    streams = takes_late_classes = True

    @hookimpl
    def transform_data(self, problem):
        return (problem.derive(y=problem.y == c, name=name) for c, name in enumerate(problem.classes))

    @hookimpl
    def transform_prediction(self, predictions):
        return Prediction(labels=np.array([row.argmax() for row in predictions.scores], dtype=int))


@contextlib.contextmanager
def third_parties():
    """Two packages, some of whose names clash, and two stages as from a notebook."""
    with (
        installing.installed(TESTS / "released_plugin"),
        installing.installed(TESTS.parent / "examples" / "third_party"),
        mock.patch.dict(REGISTERED),
    ):
        register(Outlying, RowByRow)
        yield


@functools.lru_cache(maxsize=1)
def adjacent_pairs(registry):
    hops = [hop for kind in registry.with_role("kind") for hop in all_hops(registry, kind)]
    pairs = [(first, second) for first in hops for second in all_hops(registry, first.target)]
    return [pairs[position] for position in np.random.default_rng(0).permutation(len(pairs))]


def stack_for(number):
    """Even numbers go through the adjacent pairs of stages. Odd ones are deeper, and a third can stream.

    Later stacks may be larger, so that the first few hundred are quick.
    """
    rng, registry = np.random.default_rng([number, 0]), installed()
    pairs, streams = adjacent_pairs(registry), number % 6 == 1

    def start(kind):
        return pick(rng, STARTS.get(kind.name, [registry.spelling(kind)]))

    def end(kind):
        return pick(rng, STREAMING_LEARNERS if streams else LEARNERS)

    def pair(first, second):
        rest = random_call(rng, second, 1, end) + ("" if second.stage.terminal else f" -> {end(None)}")
        if first.stage.terminal:
            return f"{start(first.source)} -> {terminal_call(first, [rest])}"
        return f"{start(first.source)} -> {random_call(rng, first, 1, end)} -> {rest}"

    def deep(kind):
        allowed = (lambda hop: hop.stage.streams) if streams else None
        return f"{start(kind)} -> {random_steps(rng, kind, rng.integers(0, 5), end, allowed)}"

    kinds = registry.with_role("kind")
    for attempt in range(1000):
        is_pair = number % 2 == 0 and number // 2 < len(pairs) and attempt < 40
        if attempt % 20 == 0:  # or the kinds that take any learner would crowd out the rest
            kind = pick(rng, kinds)
        text = pair(*pairs[number // 2]) if is_pair else deep(kind)
        if 1 + text.count("->") + len(re.findall(r", (?!\w+=)", text)) > 6 + number // 1000:
            continue
        try:
            plan = parse(text)
        except PipelineError:
            continue
        models = plan.guarantee(plan.kind.fixed_classes or 3).models
        size = len(plan.learners) * (models if isinstance(models, int | float) else 5)
        if size <= 6 + number // 200 + 2 * attempt:
            return text
    raise AssertionError(f"no stack checks for {number}")


def awkward_data(model, plan, rng):
    y, metadata = sample_for(model.pipeline, plan.kind, rng, N_ROWS, int(rng.integers(2, 5)))
    if rng.random() < 0.3:  # the first row's target, and a few others on one row each
        rows = np.where(np.arange(N_ROWS) < 4, np.arange(N_ROWS), 0)
        y = take_rows(y, rows)
        metadata = {name: values if name == "groups" else values[rows] for name, values in metadata.items()}
    if "cost" in metadata and rng.random() < 0.5:  # ties, and rows with nothing at stake
        metadata["cost"] = metadata["cost"].round()
    # The block of `plane` takes less than its estimator declares.
    takes_sparse = get_tags(model).input_tags.sparse and "plane" not in model.pipeline
    containers = [name for name in CONTAINERS if name != "sparse" or takes_sparse]
    container = pick(rng, containers)
    X, model.prepare = CONTAINERS[container](rng.normal(size=(N_ROWS, 3))), container == "unprepared"
    is_uneven = (
        plan.kind.takes_weights
        and all(weight_arguments(step.estimator) for step in plan.learners)
        and rng.random() < 0.5
    )
    return X, y, rng.integers(1, 2 + is_uneven, N_ROWS) * (np.arange(N_ROWS) % 7 < 6), metadata
