"""A label tree beside one model per label, on generated sparse data with thousands of labels."""

from __future__ import annotations

import time
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from redcomp import Reduction

from .data import Source, Split
from .report import Row, Section, duration, figure
from .timing import best_times

_LABELS, _WORDS, _TRAINING_ROWS, _TEST_ROWS = 5000, 5000, 15_000, 2000
_LABELS_IN_TOPIC, _TOPICS_IN_FIELD, _OWN_WORDS = 20, 10, 20


def section(name: str, source: Source) -> Section:
    header = ["Pipeline", "Fit", "Predict", "Ratio", "Precision at 1"]
    return Section(name, header, {"`plt` and `relevance`": partial(_measure, source.scale)})


def generate(scale: float) -> Split:
    """Bags of words. Labels lie in topics and topics in fields, and each of the three has its own words."""
    rng = np.random.default_rng(0)
    n_topics = max(2, round(_LABELS * scale / _LABELS_IN_TOPIC))
    n_labels = n_topics * _LABELS_IN_TOPIC
    n_training, n_test = (max(100, round(n * scale)) for n in (_TRAINING_ROWS, _TEST_ROWS))
    n_rows = n_training + n_test
    topics = rng.integers(n_topics, size=(n_rows, 1))
    labels = topics * _LABELS_IN_TOPIC + rng.integers(_LABELS_IN_TOPIC, size=(n_rows, 3))

    def words(owners: np.ndarray, count: int) -> Any:
        vocabulary = rng.integers(_WORDS, size=(n_labels, _OWN_WORDS))
        return vocabulary[
            owners.repeat(count, axis=1), rng.integers(_OWN_WORDS, size=(n_rows, count * owners.shape[1]))
        ]

    def marks(columns: np.ndarray, width: int) -> sparse.csr_matrix:
        cells = np.arange(n_rows).repeat(columns.shape[1]), columns.ravel()
        return sparse.csr_matrix((np.ones(columns.size), cells), shape=(n_rows, width)).sign()

    noise = rng.integers(_WORDS, size=(n_rows, 20))
    drawn = [words(labels, 8), words(topics, 8), words(topics // _TOPICS_IN_FIELD, 8), noise]
    # Shuffled, so that the labels' order tells nothing of their topics.
    X, y = marks(np.hstack(drawn), _WORDS), marks(rng.permutation(n_labels)[labels], n_labels)
    return Split(X[:n_training], y[:n_training], X[n_training:], y[n_training:])


def _measure(scale: float) -> list[Row]:
    X, y, X_test, y_test = generate(scale)
    models = [Reduction(f"{stage} -> logistic", random_state=0) for stage in ("relevance", "plt(top_k=1)")]
    fits = []
    with threadpool_limits(1):
        for model in models:
            start = time.process_time()
            model.fit(X, y)
            fits.append(time.process_time() - start)
        slow, quick = best_times([partial(model.predict, X_test) for model in models], time.process_time)
    # The tree is judged by the label that its timed search finds, not by its full scores.
    tops = models[0].decision_function(X_test).argmax(axis=1), models[1].predict(X_test).indices
    flat, tree = (y_test[np.arange(len(top)), top].mean() for top in tops)
    names, ratio = [f"`{model.pipeline}`" for model in models], f"{figure(slow / quick)}×"
    return [
        [names[0], duration(fits[0]), duration(slow), "1×", f"{flat:.3f}"],
        [names[1], duration(fits[1]), duration(quick), ratio, f"{tree:.3f}"],
    ]
