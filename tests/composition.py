"""Every way of running a stack agrees with its plain fit, and `explain` foresees which ways there are.

The long form is `make test-ways`.
"""

import argparse
import contextlib
import functools
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

if __name__ == "__main__":  # or tests/redcomp would hide the package
    sys.path.insert(0, str(Path(__file__).parent.parent))

import dask
import joblib
import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
from dask import array
from random_stacks import N_ROWS, awkward_data, stack_for, third_parties, unprepared
from scipy import sparse
from support import in_partitions, never_loaded

from redcomp import PipelineError, Reduction, audit, load, save
from redcomp._cli.abilities import abilities
from redcomp._engine import batch, fitting, predicting, workers
from redcomp._engine.blocks import ConstantBlock
from redcomp._engine.fitted import Leaf
from redcomp._export.checking import ManyTiesError
from redcomp._export.exporting import Graph
from redcomp._model import checking
from redcomp._plan.resolve import resolve
from redcomp.plugin import NotExportableError, TooLargeError
from redcomp.plugin._rows import take_rows
from redcomp.plugin._scheduler import Scheduler

EXACT, ROUNDED, SOLVED = 1e-9, 1e-5, 2e-3  # the same sums, sums in another order, and another solver
TRUSTED = ["redcomp_released.tutorial.Priors"]
# Looking for BLAS takes longer than a pass over these rows.
NO_THREAD_LIMITS = mock.patch("threadpoolctl.threadpool_limits", contextlib.nullcontext)
NO_ADVICE = mock.patch("redcomp._engine.partitions._routes", return_value=[])  # it tries many pipelines
# The sizes from which fused learners use their own solvers, split their work and start threads.
AS_IF_LARGE = {
    "_kernel.fit": {"_LARGE_X": 0, "_LARGE_BATCH": 0},
    "_linear.fit": {"_TASK_CELLS": 1, "_FEWEST_TASK_LEAVES": 2},
    "_linear.together": {"_THREADED_PRODUCTS": 0},
    "_online.narrow": {"_THREAD_WORK": 1},
}


class Untouchable:
    """Data that fails the test when it is read."""

    def _fail(self, *_, **__):
        pytest.fail("the data was read before the refusal")

    __getattr__ = __len__ = __iter__ = __getitem__ = __array__ = __call__ = _fail


class Trial:
    """One stack on data that is awkward in a few random ways. Each way returns the name of its outcome."""

    def __init__(self, text, plan, seed, *, processes=False):
        self.text, self.seed, self.rng, self.processes = text, seed, np.random.default_rng(seed), processes
        self.can, unfitted = abilities(plan), Reduction(text)
        self.X, self.y, self.weight, self.metadata = awkward_data(unfitted, plan, self.rng)
        self.prepare, self.groups = unfitted.prepare, self.metadata.get("groups")
        self.methods = [m for m in ("predict", "decision_function", "predict_proba") if hasattr(unfitted, m)]
        self.is_built_in = all(step.plugin.startswith("redcomp.") for step in plan.learners)
        self.models = {fuse: self.fit(self.X, fuse=fuse) for fuse in (False, True)}
        self.expected = {fuse: self.answers(model) for fuse, model in self.models.items()}
        # A way is held to the fit that shares its solver, which is far closer than the two fits are.
        self.fuse = seed % 5 > 0

    def new(self, **options):
        return Reduction(self.text, random_state=self.seed, **{"prepare": self.prepare} | options)

    def fit(self, X, **options):
        return self.new(**options).fit(X, self.y, sample_weight=self.weight, **self.metadata)

    def answers(self, model, X=None, rows=slice(None)):
        asked = {} if self.groups is None else {"groups": self.groups[rows]}
        found = [getattr(model, method)(self.X if X is None else X, **asked) for method in self.methods]
        return [np.asarray(values, dtype=float) for values in found]

    def assert_same(self, found, expected, tolerance):
        for method, values, known in zip(self.methods, found, expected, strict=True):
            np.testing.assert_allclose(values, known, tolerance, tolerance, err_msg=method)

    def agreement(self, found, fuse):
        """Last digits may break a tie, or turn a coin. So rows may differ, if a nudge to X moves them too."""
        differ = differing_rows(found, self.expected[fuse])
        if not differ.any():
            return "agree"
        for _ in range(60):
            X = nudged(self.X, self.rng)
            differ &= ~differing_rows(self.answers(self.fit(X, fuse=fuse), X), self.expected[fuse])
            if not differ.any():
                return "tie"
        return self.assert_same(found, self.expected[fuse], SOLVED)

    def plain(self):
        model, expected = self.models[self.fuse], self.expected[self.fuse]
        assert all(len(values) == N_ROWS for values in expected)
        assert all(np.isfinite(values).all() for values in expected[1:]), "an answer is not finite"
        assert audit(model, self.X, self.y, self.weight, **self.metadata).holds is not False
        assert self.models[self.fuse and self.is_built_in].estimators_
        rows = self.rng.permutation(N_ROWS)[: self.rng.choice([1, 7])]
        if self.groups is not None:
            rows = np.concatenate(
                [np.flatnonzero(self.groups == g) for g in dict.fromkeys(self.groups[rows])]
            )
        found = self.answers(model, take_rows(self.X, rows), rows)
        self.assert_same(found, [values[rows] for values in expected], ROUNDED)
        return "agree"

    def fused(self):
        return self.agreement(self.expected[True], fuse=False)

    def parallel(self):
        """A fused batch may be one task, where its leaves apart are several."""
        for fuse in dict.fromkeys([self.fuse, False]):
            if where := self.fitted_in_parallel(fuse):
                return f"{where}, {'fused' if fuse else 'unfused'}"
            if sum(isinstance(each, Leaf) for each in walk(self.models[fuse].stack_.root)) < 2:
                break
        return "one leaf at a time"

    def fitted_in_parallel(self, fuse):
        with (
            joblib.parallel_config(backend="loky" if self.processes else "threading"),
            mock.patch.object(batch, "_SMALL_CELLS", 0),
            mock.patch.object(workers, "map_in_threads", wraps=workers.map_in_threads) as threads,
            mock.patch.object(workers, "processes", wraps=workers.processes) as processes,
        ):
            model = self.fit(self.X, fuse=fuse, n_jobs=2)
        is_split = self.seed % 2  # into chunks, whose products may round otherwise
        with mock.patch.object(predicting, "_FEWEST_ROWS", 1 if is_split else N_ROWS):
            self.assert_same(self.answers(model), self.expected[fuse], ROUNDED if is_split else EXACT)
        return "in processes" if processes.called else "in threads" if threads.called else None

    def saved(self):
        self.assert_same(self.answers(reloaded(self.models[self.fuse])), self.expected[self.fuse], EXACT)
        return "agree"

    def partitions(self):
        can, note = self.can["partitions"]
        sizes = np.diff([0, *np.sort(self.rng.integers(0, N_ROWS, 2)), N_ROWS]).tolist()
        whole = pd.DataFrame(self.X.to_dict(as_series=False)) if isinstance(self.X, pl.DataFrame) else self.X
        X = in_partitions(whole, sizes)
        # There is room only for what `explain` says must fit.
        rooms = {"room": "on one worker", "room_here": "in your process"}
        lacking = {room: 0 for room, phrase in rooms.items() if can and phrase not in (note or "")}
        if self.prepare:  # its first rows are read here, to type the columns
            lacking.pop("room_here", None)
        with never_loaded(), dask.config.set(scheduler="sync"), NO_THREAD_LIMITS:
            if not can:
                self.refuses_partitions(note)
            elif self.has_fitted(lambda step: step.call in (note or "").partition("leaf of")[2]):
                with mock.patch.object(Scheduler, "room", 0), NO_ADVICE, pytest.raises(TooLargeError):
                    self.fit(X)
            with mock.patch.multiple(Scheduler, **lacking) if lacking else contextlib.nullcontext():
                model = self.fit(X)
            # Passes over partitions cost far more than these rows do, so the stacks take turns.
            found = self.answers(model, X if self.seed % 4 == 0 else self.X)
            if self.seed % 16 == 0:
                losses = [
                    audit(model, rows, self.y, self.weight, **self.metadata).loss for rows in (X, whole)
                ]
                np.testing.assert_allclose(*losses, ROUNDED, EXACT)
        return self.agreement(found, fuse=True) + ("" if can else ", refused if large")

    def refuses_partitions(self, note):
        def unread(part):
            pytest.fail("the data was read before the refusal")

        X = array.zeros((N_ROWS, 3), chunks=(8, 3)).map_blocks(unread, meta=np.zeros((0, 3)))
        with mock.patch.object(Scheduler, "room_here", 0), pytest.raises(TooLargeError) as refusal:
            Reduction(self.text).fit(X, self.y, **self.metadata)
        assert note.partition(", so")[0] in str(refusal.value)
        # A frame's size is unknown until it is read, so this refusal is the stage's own.
        X = in_partitions(pd.DataFrame(self.rng.normal(size=(N_ROWS, 3))), [N_ROWS])
        with mock.patch.object(Scheduler, "room_here", 0), pytest.raises(TooLargeError, match="X itself"):
            Reduction(self.text).fit(X, self.y, **self.metadata)

    def has_fitted(self, is_meant, below=None):
        """Whether any such learner had something to learn, and was not replaced by a constant."""
        root = self.models[True].stack_.root
        tops = [each for each in walk(root) if each.step.call == below] if below else [root]
        leaves = (each for top in tops for each in walk(top) if isinstance(each, Leaf))
        return any(not isinstance(leaf.block, ConstantBlock) and is_meant(leaf.step) for leaf in leaves)

    def export(self):
        can, note = self.can["export"]
        try:
            # `explain` speaks of a fused fit, where a third party's block stands for its estimators.
            graph = Graph(self.models[self.fuse or not (can and self.is_built_in)])
            onnx.checker.check_model(graph.proto, full_check=True)
            graph.check((unprepared if self.prepare else np.asarray)(self.rng.normal(size=(100, 3))), "rows")
        except NotExportableError as error:
            if can and isinstance(error.__context__, ManyTiesError):  # only data can show that
                return "tie"
            if can:
                raise AssertionError(f"explain did not foresee: {error}") from error
            return "refused"
        if not can and " unless " in note:
            return "agree, by the exception that explain names"
        if not can:
            culprit = note.partition(" cannot be")[0]
            assert any(step.call == culprit for step in self.models[True].plan_.steps), note
            reads_x = self.has_fitted(lambda step: True, below=culprit)
            assert not reads_x, f"it exports, though explain says: {note}"
            return "agree, as a constant stands for the obstacle"
        return "agree"

    def stream(self):
        can, note = self.can["stream"]
        assert hasattr(self.new(), "partial_fit") == can
        if not can:
            with pytest.raises(PipelineError) as refusal:
                self.new().partial_fit(Untouchable(), Untouchable())
            assert str(refusal.value) == note
            return "refused"
        new = self.new
        if self.prepare and "bits" in (note or ""):
            with pytest.raises(ValueError, match="lower the bits"):
                self.learned(new(), np.arange(N_ROWS))
            new = functools.partial(new, prepare={"bits": 4})
        # The first batch has every class and the widest costs, which otherwise count from their batch on.
        first, later = np.arange(N_ROWS), self.rng.permutation(N_ROWS)
        with mock.patch.object(fitting, "answer_round", wraps=fitting.answer_round) as asked:
            model = self.learned(new(), first, later)
        expected = self.answers(model)
        assert [each.shape for each in expected] == [each.shape for each in self.expected[False]]
        resumed = self.learned(reloaded(self.learned(new(n_jobs=2), first)), later)
        self.assert_same(self.answers(resumed), expected, EXACT)
        # A stage that asks its models sees them after the whole batch, and other learners work by the batch.
        if asked.called or any(step.name != "online" for step in model.plan_.learners):
            return "resumed"
        cut = self.learned(new(), first, *np.split(later, [1, self.rng.integers(2, N_ROWS)]))
        self.assert_same(self.answers(cut), expected, EXACT)
        return "resumed and cut anew"

    def learned(self, model, *batches):
        for rows in batches:
            metadata = {name: take_rows(values, rows) for name, values in self.metadata.items()}
            y = None if self.y is None else take_rows(self.y, rows)
            model.partial_fit(take_rows(self.X, rows), y, sample_weight=self.weight[rows], **metadata)
        return model


WAYS = (Trial.plain, Trial.fused, Trial.parallel, Trial.saved, Trial.partitions, Trial.export, Trial.stream)


def walk(model):
    yield model
    for child in () if isinstance(model, Leaf) else model.children:
        yield from walk(child)


def reloaded(model):
    with tempfile.TemporaryDirectory() as folder:
        save(model, Path(folder, "m"))
        return load(Path(folder, "m"), TRUSTED)


def differing_rows(found, expected):
    close = (np.isclose(*pair, SOLVED, SOLVED, equal_nan=True) for pair in zip(found, expected, strict=True))
    return ~np.all([each.reshape(N_ROWS, -1).all(axis=1) for each in close], axis=0)


def nudged(X, rng):
    """By about as much as single precision rounds."""
    factors = 1 + 1e-6 * rng.normal(size=(N_ROWS, 3))
    if sparse.issparse(X):
        return sparse.csr_matrix(X.toarray() * factors)
    if isinstance(X, np.ndarray):
        return (X * factors).astype(X.dtype)
    if isinstance(X, pl.DataFrame):
        return pl.DataFrame(X.to_numpy() * factors, schema=X.columns)
    return X.assign(**{name: X[name] * factor for name, factor in zip("abc", factors.T, strict=True)})


@contextlib.contextmanager
def resolved_once(text):
    """On so few rows, making the plan for each fit would take longer than the fits."""
    plan = resolve(text)

    def known(pipeline, learners=None, params=None, **options):
        is_known = pipeline == text and not (learners or params)
        return plan if is_known else resolve(pipeline, learners, params, **options)

    with mock.patch.object(checking, "resolve", known):
        yield plan


@contextlib.contextmanager
def sized(*, as_if_large):
    with contextlib.ExitStack() as stack:
        for module, limits in AS_IF_LARGE.items() if as_if_large else ():
            stack.enter_context(mock.patch.multiple(f"redcomp_plugins.learners.{module}", **limits))
        yield


def check(text, seed, **options):
    """How each way went, and a message for each that failed."""
    outcomes, failures = Counter(), []

    @contextlib.contextmanager
    def noting(way):
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except (Exception, pytest.fail.Exception) as error:
            failures.append(f"{text}: {way}: {type(error).__name__}: {' '.join(str(error).split()):.400}")

    with noting("fit"), resolved_once(text) as plan, sized(as_if_large=seed % 7 > 1):
        trial = Trial(text, plan, seed, **options)
        for way in WAYS:
            with noting(way.__name__):
                outcomes[way.__name__, way(trial)] += 1
    return outcomes, failures


def check_number(number, *, processes=False):
    """With `processes`, a fifth of the stacks are fitted in them, and not in threads."""
    text = stack_for(number)
    outcomes, failures = check(text, number, processes=processes and number % 10 in (0, 3))
    repeat = f"python tests/composition.py --first {number} --count 1{' --processes' * processes}"
    return outcomes, [f"{failure}\n    {repeat}" for failure in failures]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the number of the first stack")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--processes", action="store_true", help="fit a fifth in processes, not threads")
    options, outcomes, n_failures = parser.parse_args(), Counter(), 0
    try:
        with third_parties():
            for number in range(options.first, options.first + options.count):
                found, failures = check_number(number, processes=options.processes)
                outcomes, n_failures = outcomes + found, n_failures + len(failures)
                progress = [f"up to {number}: {n_failures} failures"] * (number % 100 == 99)
                for line in (*failures, *progress):
                    print(line, flush=True)
    finally:
        for (way, outcome), count in sorted(outcomes.items()):
            print(f"{count:6,} {way}: {outcome}")
    return n_failures > 0


if __name__ == "__main__":
    sys.exit(main())
