"""Any pipeline that checks also runs. The long form is `python tests/composition.py --pipelines 2000`."""

import argparse
import sys
import tempfile
import traceback
import warnings
from collections import defaultdict
from pathlib import Path

if __name__ == "__main__":  # or tests/redcomp would hide the package
    sys.path.insert(0, str(Path(__file__).parent.parent))

import numpy as np
import pandas as pd
import polars as pl
from random_pipelines import pick, random_call, random_steps
from scipy import sparse
from sklearn.base import clone

from redcomp import PipelineError, Reduction, audit, load, parse, save
from redcomp._language.routes import all_hops
from redcomp._registry import installed
from redcomp.plugin._features import take_rows

N_ROWS, MOST_MODELS = 24, 150
LEARNERS = ["logistic(tol=1e-8)", "ridge", "svm", "tree(max_depth=2)", "knn(n_neighbors=3)"]


def read_only(X):
    X.flags.writeable = False
    return X


CONTAINERS = {
    "array": np.asarray,
    "sparse": sparse.csr_matrix,
    "float32": lambda X: X.astype(np.float32),
    "read-only": read_only,
    "pandas": lambda X: pd.DataFrame(X, columns=list("abc"), index=np.arange(len(X))[::-1]),
    "polars": lambda X: pl.DataFrame(X, schema=list("abc")),
}


def pipelines(rng):
    """Distinct texts that check: every adjacent pair of stages on every kind, then deeper stacks for ever."""
    registry, seen = installed(), set()
    kinds = registry.with_role("kind")

    def end(kind):
        return pick(rng, LEARNERS)

    def pair(first, second):
        calls = [random_call(rng, first, 1, end), random_call(rng, second, 1, end), end(second.target)]
        if first.stage.terminal:
            calls = [f"{first.entry.name}({' -> '.join(calls[1 : 3 - second.stage.terminal])})"]
        return " -> ".join([first.source.name, *calls[: 3 - second.stage.terminal]])

    def first_new(make):
        for _ in range(8):
            try:
                plan = parse(text := make())
                models = plan.guarantee(plan._kind.fixed_classes or 3).models
            except PipelineError:
                continue
            if plan not in seen and not (isinstance(models, int | float) and models > MOST_MODELS):
                seen.add(plan)
                return [text]
        return []

    pairs = [(a, b) for kind in kinds for a in all_hops(registry, kind) for b in all_hops(registry, a.target)]
    for position in rng.permutation(len(pairs)):
        yield from first_new(lambda position=position: pair(*pairs[position]))
    while True:
        kind = pick(rng, kinds)
        yield from first_new(
            lambda kind=kind: f"{kind.name} -> {random_steps(rng, kind, rng.integers(1, 5), end)}"
        )


def check(text, seed):
    """Fit, predict, audit, clone and save, on data that is awkward in a few random ways."""
    rng, kind = np.random.default_rng(seed), parse(text)._kind
    y, metadata = kind.sample(rng, N_ROWS, int(rng.integers(2, 4)))
    if rng.random() < 0.3 and kind.supervised and not metadata:  # the first row's target, and few others
        y = take_rows(y, np.where(np.arange(N_ROWS) < 4, np.arange(N_ROWS), 0))
    X = CONTAINERS[pick(rng, list(CONTAINERS))](rng.normal(size=(N_ROWS, 3)))
    takes_weights = "knn" not in text and rng.random() < 0.5
    weight = rng.integers(1, 3 if takes_weights else 2, N_ROWS) * (np.arange(N_ROWS) % 7 < 6)
    asked = {name: metadata[name] for name in kind.predict_metadata if name in metadata}

    def fit(model):
        return model.fit(X, y, sample_weight=weight, **metadata)

    model = fit(Reduction(text, random_state=seed))
    labels = model.predict(X, **asked)
    assert len(labels) == N_ROWS
    for method in ("decision_function", "predict_proba"):
        if hasattr(model, method):
            assert np.isfinite(getattr(model, method)(X, **asked)).all(), f"{method} is not finite"
    assert audit(model, X, y, weight, **metadata).holds is not False, "the audit fails"
    assert agreement(fit(clone(model)).predict(X, **asked), labels) == 1, "a clone differs"
    with tempfile.TemporaryDirectory() as folder:
        save(model, Path(folder, "m"))
        assert agreement(load(Path(folder, "m")).predict(X, **asked), labels) == 1, "a loaded model differs"
    if not asked:
        rows = rng.permutation(N_ROWS)[:5]
        assert agreement(model.predict(take_rows(X, rows)), take_rows(labels, rows)) == 1, "the batch matters"
    unfused = fit(clone(model).set_params(fuse=False))
    assert agreement(unfused.predict(X, **asked), labels, tolerance=0.02) >= 0.8, "fusion changes the answers"


def agreement(a, b, tolerance=1e-5):
    """The share of cells that are equal."""
    a, b = np.asarray(a), np.asarray(b)
    return np.mean(
        np.isclose(a, b, rtol=tolerance, atol=tolerance, equal_nan=True) if a.dtype.kind == "f" else a == b
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pipelines", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options, failures = parser.parse_args(), defaultdict(list)
    warnings.simplefilter("ignore")
    for seed, text in zip(
        range(options.pipelines), pipelines(np.random.default_rng(options.seed)), strict=False
    ):
        try:
            check(text, seed)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            failures[f"{Path(place.filename).name}:{place.lineno}"].append(seed)
            print(f"check({text!r}, {seed}): {error!r:.200}", flush=True)
    n_failed = sum(map(len, failures.values()))
    print(
        f"{options.pipelines - n_failed} passed, {n_failed} failed", {k: len(v) for k, v in failures.items()}
    )
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
