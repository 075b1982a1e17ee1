"""Turns a column of free text into TF-IDF features."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..plugin import Array

_MAX_TERMS = 20_000


@dataclass(frozen=True)
class Vocabulary:
    """The words that most training rows have, each with its inverse document frequency."""

    terms: list[str]
    idf: Array

    @classmethod
    def fit(cls, cells: Array) -> Vocabulary:
        words_of = _counter().build_analyzer()
        n_rows_with = Counter(word for cell in cells for word in set(words_of(cell)))
        terms = sorted(sorted(n_rows_with, key=lambda word: (-n_rows_with[word], word))[:_MAX_TERMS])
        counts = np.array([n_rows_with[term] for term in terms], dtype=np.float64)
        return cls(terms, np.log((1 + len(cells)) / (1 + counts)) + 1)

    def transform(self, cells: Array) -> Any:
        from sklearn.preprocessing import normalize

        if not self.terms or not len(cells):
            return sparse.csr_array((len(cells), len(self.terms)))
        weights = sparse.csr_array(_counter(self.terms).transform(cells))
        weights.data *= self.idf[weights.indices]
        return normalize(weights)


def _counter(terms: list[str] | None = None) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    # Saved models depend on what a word is, so it is not left to a default.
    return CountVectorizer(lowercase=True, token_pattern=r"\b\w{2,40}\b", vocabulary=terms, dtype=np.float64)
