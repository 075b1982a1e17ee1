"""Our pipelines against scikit-learn's wrappers around the same learner."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import joblib
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsOneClassifier as Ovo
from sklearn.multiclass import OneVsRestClassifier as Ovr
from sklearn.multiclass import OutputCodeClassifier as Ecoc
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from redcomp import Reduction

from .data import Generated, Source
from .report import Row, Section, duration, figure
from .timing import best_times


class Case(NamedTuple):
    """The fit is always timed. The last two fields add a row each."""

    data: str | Generated
    pipeline: str
    peer: Any
    predict: bool = False
    predict_one: bool = False

    def __str__(self) -> str:
        return f"{self.data}, `{self.pipeline}`"


CASES = [
    Case("letter", "ovo -> logistic", Ovo(LogisticRegression()), predict=True, predict_one=True),
    Case("letter", "ovr -> logistic", Ovr(LogisticRegression())),
    Case(Generated(20_000, 256, 100), "ovr -> logistic", Ovr(LogisticRegression())),
    # A code size of 1.2 gives 31 models for 26 classes, as the Hadamard code does.
    Case("letter", "ecoc -> logistic", Ecoc(LogisticRegression(), code_size=1.2, random_state=0)),
    Case("bibtex", "relevance -> logistic", Ovr(LogisticRegression())),
    Case("letter", "ovr -> svm(C=10)", Ovr(SVC(C=10)), predict=True),
    Case(Generated(6000, 256, 26), "ovr -> svm(C=10)", Ovr(SVC(C=10))),
    Case("letter", "ovo -> linear_svm", Ovo(LinearSVC())),
    Case("letter", "ovo -> ridge", Ovo(RidgeClassifier())),
    Case("letter", "ovo -> tree", Ovo(DecisionTreeClassifier())),
]


def section(name: str, source: Source, cores: int) -> Section:
    header = ["Work", "redcomp", "scikit-learn", "Ratio"]
    return Section(name, header, {str(case): partial(_measure, case, source, cores) for case in CASES})


def _measure(case: Case, source: Source, cores: int) -> list[Row]:
    X, y, X_test, _ = source.load(case.data)
    sides = [Reduction(case.pipeline), case.peer]
    models = [clone(side).set_params(n_jobs=n_jobs) for side in sides for n_jobs in range(1, cores + 1)]
    works = [
        ("fit", True, lambda model: model.fit(X, y)),
        (f"predict {X_test.shape[0]:,} rows", case.predict, lambda model: model.predict(X_test)),
        ("predict one row", case.predict_one, lambda model: model.predict(X_test[:1])),
    ]
    rows: list[Row] = []
    with joblib.parallel_config(backend="loky", inner_max_num_threads=1):
        # More tasks than workers, so that each worker has started and made its imports.
        _warm_up(sides, y.ndim)
        if cores > 1:
            Parallel(cores, batch_size=1)(delayed(_warm_up)(sides, y.ndim) for _ in range(4 * cores))
        with threadpool_limits(cores):
            for work, is_timed, call in works:
                if is_timed:
                    times = best_times([partial(call, model) for model in models])
                    rows.append([f"{case}: {work}", *_compare(times[:cores], times[cores:])])
    return rows


def _warm_up(models: list[Any], target_dimensions: int) -> None:
    X, y = make_blobs(60, centers=3, random_state=0)
    for model in models:
        clone(model).fit(X, y if target_dimensions == 1 else (y[:, None] == [0, 1, 2]).astype(int)).predict(X)


def _compare(ours: list[float], theirs: list[float]) -> Row:
    """Each list has a time for `n_jobs` of 1, 2 and so on."""
    ratio = min(theirs) / min(ours)
    return [_best(ours), _best(theirs), f"{figure(ratio)}×"]


def _best(times: list[float]) -> str:
    return duration(min(times)) + (f" (n_jobs={times.index(min(times)) + 1})" if len(times) > 1 else "")
