"""Our pipelines against other ways to fit the same learner, on one thread and on two cores."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsOneClassifier as Ovo
from sklearn.multiclass import OneVsRestClassifier as Ovr
from sklearn.multiclass import OutputCodeClassifier as Ecoc
from sklearn.multioutput import ClassifierChain
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from redcomp import Reduction

from .data import Generated, Source
from .footprint import STATUS
from .peers import lightgbm
from .report import Row, Section, duration, figure
from .scale import fit_apart
from .timing import best_times, warm

FIT, BATCH, ONE_ROW = "fit", "predict {:,} rows", "predict one row"
_WARM_SECONDS = 2.0  # small pieces of work add up before a loop is compiled for them


class Case(NamedTuple):
    """`peers` are estimators, or functions that make those of a library that may be absent."""

    data: str | Generated
    pipeline: str
    peers: Mapping[str, Any]
    works: Sequence[str] = (FIT,)
    shows_memory: bool = False
    two_cores: str | None = None
    """On two cores, whether to run it "alone" or, where the peer is quick, "beside" its first peer."""

    def __str__(self) -> str:
        return f"{self.data}, `{self.pipeline}`"


def _named(estimator: Any) -> dict[str, Any]:
    return {f"`{type(estimator).__name__}`": estimator}


def _unfused(data: str, pipeline: str) -> Case:
    return Case(data, pipeline, {"`fuse=False`": Reduction(pipeline, fuse=False, random_state=0)}, _BOTH)


_BOTH, _ALL = (FIT, BATCH), (FIT, BATCH, ONE_ROW)
_LOGISTIC, _SVM = _named(Ovr(LogisticRegression())), _named(Ovr(SVC(C=10)))
_LIGHTGBM = {"`OneVsRestClassifier`": lambda: Ovr(lightgbm()), "native LightGBM": lightgbm}
# A code size of 1.2 gives 31 models for 26 classes, as the Hadamard code does.
_CODES = _named(Ecoc(LogisticRegression(), code_size=1.2, random_state=0))
_FORESTS = _named(Ovr(RandomForestClassifier(random_state=0)))
_TREES = _named(Ovo(DecisionTreeClassifier(random_state=0)))
CASES = [
    Case("letter", "ovo -> logistic", _named(Ovo(LogisticRegression())), _ALL, two_cores="beside"),
    Case("letter", "ovr -> logistic", _LOGISTIC, two_cores="beside"),
    Case(Generated(20_000, 256, 100), "ovr -> logistic", _LOGISTIC, _BOTH, two_cores="alone"),
    Case("letter", "ecoc -> logistic", _CODES, two_cores="beside"),
    Case("letter", "ovo -> linear_svm", _named(Ovo(LinearSVC())), two_cores="beside"),
    Case("letter", "ovo -> ridge", _named(Ovo(RidgeClassifier())), two_cores="beside"),
    Case("bibtex", "relevance -> logistic", _LOGISTIC, _BOTH, two_cores="alone"),
    Case("bibtex", "relevance -> linear_svm", _named(Ovr(LinearSVC())), _BOTH, two_cores="alone"),
    Case("bibtex", "chain -> logistic", _named(ClassifierChain(LogisticRegression())), _BOTH),
    Case("letter", "ovr -> svm(C=10)", _SVM, _ALL, two_cores="alone"),
    Case("letter", "ovo -> svm(C=10)", {"native `SVC`": SVC(C=10)}, _ALL, two_cores="alone"),
    _unfused("scene", "multilabel -> multiclass -> costsensitive -> binary(svm)"),
    _unfused("letter", "multiclass -> filter_tree -> svm(C=10)"),
    Case(Generated(6000, 256, 26), "ovr -> svm(C=10)", _SVM, two_cores="alone"),
    Case(Generated(50_000, 32, 10), "ovr -> svm", _named(Ovr(SVC())), _BOTH, shows_memory=True),
    Case("letter", "ovr -> lightgbm", _LIGHTGBM, _ALL, two_cores="alone"),
    Case("letter", "ovr -> forest", _FORESTS, _ALL, two_cores="alone"),
    Case("letter", "ovo -> tree", _TREES, _ALL, two_cores="beside"),
    Case("letter", "ovr -> knn", _named(Ovr(KNeighborsClassifier())), _ALL),
]


class Side(NamedTuple):
    """A model, and the threads that BLAS and OpenMP may use for it."""

    model: Any
    threads: int = 1


def sections(one_thread: str, two_cores: str, source: Source) -> list[Section]:
    alone: dict[str, list[float]] = {}  # our times on one thread, which both tables show
    return [
        Section(
            one_thread,
            ["Work", "redcomp", "Peer", "Peer's time", "Ratio", "Same answers"],
            {str(case): partial(_on_one_thread, case, source, alone) for case in CASES},
        ),
        Section(
            two_cores,
            ["Work", "One thread", "`n_jobs=2`", "Speed-up", "Our best", "scikit-learn's best", "Ratio"],
            {str(case): partial(_on_two_cores, case, source, alone) for case in CASES if case.two_cores},
        ),
    ]


def _on_one_thread(case: Case, source: Source, alone: dict[str, list[float]]) -> list[Row]:
    X, y, X_test, _ = source.load(case.data)
    sides = [Side(model) for model in (_ours(case, 1), *_peers(case))]
    names, seconds, answers = _measure(case, source, sides, warmed=sides[:1])
    alone[str(case)] = [times[0] for times in seconds]
    ours, *theirs = (answers[i] if answers else side.model.predict(X_test) for i, side in enumerate(sides))
    rows: list[Row] = []
    for work, name, (own, *others) in zip(case.works, names, seconds, strict=True):
        for peer, other, answer in zip(case.peers, others, theirs, strict=True):
            same = f"{(ours == answer).reshape(len(ours), -1).all(axis=1).mean():.2%}" if work == FIT else ""
            rows.append([name, duration(own), peer, duration(other), f"{figure(other / own)}×", same])
    if case.shows_memory and STATUS.exists():
        peak = fit_apart(case.pipeline, X, y).peak
        rows.append([f"{case}: peak memory of the process", f"{figure(peak / 1e6)} MB", "", "", "", ""])
    return rows


def _on_two_cores(case: Case, source: Source, alone: dict[str, list[float]]) -> list[Row]:
    if case.two_cores == "alone":
        case = case._replace(works=[work for work in case.works if work != ONE_ROW])
    peer, *_ = _peers(case)  # an absent library is ours too
    sides = [Side(_ours(case, 2))]
    if case.two_cores == "beside":
        sides += [
            Side(_ours(case, 1), threads=2),
            Side(peer, threads=2),
            Side(clone(peer).set_params(n_jobs=2)),
        ]
    warmed, known = sides[:1], alone.get(str(case))
    if known is None:
        sides.append(Side(_ours(case, 1)))
        warmed.append(sides[-1])
    with joblib.parallel_config(backend="loky", inner_max_num_threads=1):
        # More tasks than workers, so that each worker has started and made its imports.
        models, dimensions = (
            [side.model for side in sides if side.model.n_jobs == 2],
            source.load(case.data).y.ndim,
        )
        Parallel(2, batch_size=1)(delayed(_make_imports)(models, dimensions) for _ in range(8))
        names, seconds, _ = _measure(case, source, sides, warmed)
    rows: list[Row] = []
    for index, (name, times) in enumerate(zip(names, seconds, strict=True)):
        one, two, compared = known[index] if known else times[-1], times[0], ["", "", ""]
        if case.two_cores == "beside":
            ours, theirs = [times[1], two], times[2:4]
            compared = [_best(ours), _best(theirs), f"{figure(min(theirs) / min(ours))}×"]
        rows.append([name, duration(one), duration(two), f"{figure(one / two)}×", *compared])
    return rows


def _ours(case: Case, n_jobs: int) -> Reduction:
    return Reduction(case.pipeline, n_jobs=n_jobs, random_state=0)


def _peers(case: Case) -> list[Any]:
    return [peer() if callable(peer) else clone(peer) for peer in case.peers.values()]


def _measure(
    case: Case, source: Source, sides: list[Side], warmed: list[Side]
) -> tuple[list[str], list[list[float]], dict[int, Any]]:
    """The works' names, each side's time for each work, and each side's answers if a batch was timed."""
    answers: dict[int, Any] = {}
    X, y, X_test, _ = source.load(case.data)
    calls: dict[str, Callable[[int], object]] = {
        FIT: lambda index: sides[index].model.fit(X, y),
        BATCH: lambda index: answers.update({index: sides[index].model.predict(X_test)}),
        ONE_ROW: lambda index: sides[index].model.predict(X_test[:1]),
    }
    _make_imports([side.model for side in sides], y.ndim)
    pools = ThreadpoolController()  # it knows only the libraries that are loaded by now
    limits = [partial(pools.limit, limits=side.threads) for side in sides]
    seconds = []
    for work in case.works:
        rivals = [partial(calls[work], index) for index in range(len(sides))]
        for index in map(sides.index, warmed):
            with limits[index]():
                warm(rivals[index], _WARM_SECONDS * source.scale)
        seconds.append(best_times(rivals, settings=limits))
    return [f"{case}: {work.format(X_test.shape[0])}" for work in case.works], seconds, answers


def _make_imports(models: list[Any], target_dimensions: int) -> None:
    X, y = make_blobs(60, centers=3, random_state=0)
    for model in models:
        clone(model).fit(X, y if target_dimensions == 1 else np.eye(3, dtype=int)[y]).predict(X)


def _best(times: list[float]) -> str:
    """Of the times for `n_jobs` of 1 and 2."""
    return f"{duration(min(times))} (n_jobs={times.index(min(times)) + 1})"
