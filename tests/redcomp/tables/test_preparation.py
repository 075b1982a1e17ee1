import numpy as np
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from redcomp._tables import Preparation
from redcomp._tables.columns import Columns
from redcomp._tables.schema import Schema


def columns(numbers, categories=None):
    categories = np.empty((numbers.shape[0], 0)) if categories is None else categories
    return Columns(Schema([], list("ab")[: categories.shape[1]]), numbers, categories.astype(object))


def test_it_matches_scikit_learn_on_unseen_rows():
    rng = np.random.default_rng(0)
    numbers = np.where(rng.random((60, 3)) < 0.2, np.nan, rng.exponential(size=(60, 3)))
    words = rng.choice(["", "a", "b"], (60, 2)).astype(object)
    words[-1] = "unseen"
    data, table = columns(numbers, words), np.hstack([numbers, words])
    reference = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), [0, 1, 2]),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), [3, 4]),
    ).fit(table[:40])
    prepared = Preparation.fit(data.take(np.arange(40))).transform(data)
    np.testing.assert_allclose(prepared, reference.transform(table))


def test_columns_that_were_empty_or_constant_have_no_effect():
    preparation = Preparation.fit(columns(np.array([[np.nan, 0.1]] * 3)))
    assert preparation.transform(columns(np.array([[5.0, 7.0]]))).tolist() == [[0, 0]]


def test_sparse_stays_sparse_and_keeps_its_ones():
    data = columns(sparse.csr_array([[1, -4], [0, np.nan], [0, -2], [1, 0]]))
    prepared = Preparation.fit(data).transform(data)
    assert prepared.toarray().tolist() == [[1, -1], [0, -0.5], [0, -0.5], [1, 0]]
    assert prepared.indices.dtype == np.int32


def test_a_huge_one_hot_is_sparse():
    data = columns(np.empty((6000, 0)), np.arange(6000).astype(str)[:, None])
    assert Preparation.fit(data).transform(data).nnz == 6000


def wordy(n_words):
    rng = np.random.default_rng(0)
    texts = np.array(
        [" ".join(f"Wörd{i}" for i in rng.integers(n_words, size=n % 9)) for n in range(80)], object
    )
    schema = Schema(
        ["x"], ["c"], ids=["id"], texts=["t"], decimal_marks={"x": ","}, thousands_marks={"x": "."}
    )
    return Columns(schema, rng.random((80, 1)), rng.choice(["", "a"], (80, 1)).astype(object), (texts,))


def test_text_matches_scikit_learn_on_unseen_rows():
    data = wordy(500)
    prepared = Preparation.fit(data.take(np.arange(50))).transform(data)
    reference = TfidfVectorizer().fit(data.texts[0][:50]).transform(data.texts[0])
    np.testing.assert_allclose(prepared.toarray()[:, 3:], reference.toarray())


def test_text_with_no_words_gives_no_columns():
    data = wordy(5)
    assert Preparation.fit(data.take(np.array([0]))).transform(data).shape == (80, 2)


def test_state_is_plain_and_restores_everything():
    def is_plain(value):
        if isinstance(value, dict | list):
            return all(map(is_plain, value.values() if isinstance(value, dict) else value))
        return type(value) is bool or value.dtype.kind in "fU"

    data = wordy(20)
    fitted = Preparation.fit(data)
    assert is_plain(fitted.to_state())
    restored = Preparation.from_state(fitted.to_state())
    assert restored.schema == data.schema
    np.testing.assert_array_equal(restored.transform(data), fitted.transform(data))
