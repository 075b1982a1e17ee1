"""Turns a column of free text into TF-IDF weights of word and character n-grams."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..plugin import Array
from .cells import Coded

_MOST_TERMS = 20_000
_MOST_TEXTS = 50_000  # to choose the terms from
_SPELLED_LENGTH = 300  # a long text has words enough, and would have very many pieces
# Saved models depend on what a term is, so nothing is left to a default.
_WORDS = {"analyzer": "word", "token_pattern": r"\b\w{2,40}\b"}
_TERMS: dict[str, dict[str, Any]] = {
    "words": _WORDS | {"ngram_range": (1, 1)},
    "phrases": _WORDS | {"ngram_range": (1, 2)},
    "pieces": {"analyzer": "char_wb", "ngram_range": (3, 4)},
}


class Vocabulary(NamedTuple):
    """The terms of one sort that most training rows have, each with its inverse document frequency."""

    sort: str
    terms: Array
    idf: Array

    @classmethod
    def fit(cls, sort: str, cells: Coded) -> Vocabulary:
        step = -(-len(cells.values) // _MOST_TEXTS)
        texts, repeats = _texts(sort, cells.values[::step]), np.bincount(cells.codes)[::step]
        counter = _counter(sort, binary=True)
        if not any(map(counter.build_analyzer(), texts)):
            return cls(sort, np.array([], str), np.zeros(0))
        n_rows_with = repeats @ counter.fit_transform(texts)
        kept = np.sort(np.argsort(-n_rows_with, kind="stable")[:_MOST_TERMS])
        idf = np.log((1 + repeats.sum()) / (1 + n_rows_with[kept])) + 1
        return cls(sort, counter.get_feature_names_out()[kept].astype(str), idf)

    def transform(self, texts: Sequence[str]) -> Any:
        from sklearn.preprocessing import normalize

        if not len(self.terms):
            return sparse.csr_array((len(texts), 0))
        weights = sparse.csr_array(
            _counter(self.sort, vocabulary=self.terms.tolist()).transform(_texts(self.sort, texts))
        )
        weights.data *= self.idf[weights.indices]
        return normalize(weights)


def _texts(sort: str, texts: Sequence[str]) -> Sequence[str]:
    return [text[:_SPELLED_LENGTH] for text in texts] if sort == "pieces" else texts


def _counter(sort: str, **options: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(lowercase=True, dtype=np.float64, **_TERMS[sort], **options)
