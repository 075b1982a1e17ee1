"""Time and score beside native multiclass learners and specialised libraries, on one thread."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from redcomp import Reduction

from .data import Source
from .peers import LibMultiLabel, NapkinXc, VowpalWabbit
from .report import Row, Section, duration, figure
from .timing import best_times

Make = Callable[[], Any]

_PIPELINES = ["ovr -> logistic", "ovo -> logistic", "ovo -> linear_svm", "ovo -> ridge", "ovo -> svm(C=10)"]
ON_LETTER: dict[str, Make] = {
    **{f"redcomp `{pipeline}`": partial(Reduction, pipeline) for pipeline in _PIPELINES},
    "scikit-learn `LogisticRegression(max_iter=1000)`": partial(LogisticRegression, max_iter=1000),
    "scikit-learn `SVC(C=10)`": partial(SVC, C=10),
    "Vowpal Wabbit `--oaa --loss_function logistic`, one pass": VowpalWabbit,
}
ON_BIBTEX: dict[str, Make] = {
    "napkinXC `BR`": NapkinXc,
    "LibMultiLabel `train_1vsrest`, primal solver": partial(LibMultiLabel, solver=0),
    "LibMultiLabel `train_1vsrest`, dual solver": partial(LibMultiLabel, solver=7),
}


def accuracy_section(name: str, source: Source) -> Section:
    jobs = {label: partial(_on_letter, label, make, source) for label, make in ON_LETTER.items()}
    return Section(name, ["Model", "Fit", "Predict", "Accuracy"], {**jobs})


def multilabel_section(name: str, source: Source) -> Section:
    header = ["Peer", "redcomp's fit", "Peer's fit", "Ratio", "Micro-F1: ours, the peer's"]
    jobs = {label: partial(_on_bibtex, label, make, source) for label, make in ON_BIBTEX.items()}
    return Section(name, header, {**jobs})


def _on_letter(label: str, make: Make, source: Source) -> list[Row]:
    X, y, X_test, y_test = source.load("letter")
    model = make()
    if isinstance(model, VowpalWabbit):
        X, X_test = model.encode(X, y, X_test)
    model.fit(X[:300], y[:300])
    with threadpool_limits(1):
        (fit,) = best_times([partial(model.fit, X, y)])
        answers = []
        (predict,) = best_times([lambda: answers.append(model.predict(X_test))])
    return [[label, duration(fit), duration(predict), f"{accuracy_score(y_test, answers[0]):.4f}"]]


def _on_bibtex(label: str, make: Make, source: Source) -> list[Row]:
    X, y, X_test, y_test = source.load("bibtex")
    models = [Reduction("relevance -> logistic"), make()]
    for model in models:
        model.fit(X[:300], y[:300, y[:300].any(axis=0)][:, :4])
    with threadpool_limits(1):
        ours, theirs = best_times([partial(model.fit, X, y) for model in models])
    scores = ", ".join(f"{f1_score(y_test, model.predict(X_test), average='micro'):.3f}" for model in models)
    ratio = f"{figure(theirs / ours)}×"
    return [[label, duration(ours), duration(theirs), ratio, scores]]
