"""Output codes: boolean tables with a row for each class and a column for each binary problem."""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from .. import Array, Number, Problem, check_table_size, formula


def hadamard_order(k: Number) -> Number:
    """The size of the smallest Sylvester matrix that has a row for each of k classes."""
    return formula("2^⌈log₂ {}⌉", lambda k: 1 << (k - 1).bit_length(), k)


def n_splits(k: Number) -> Number:
    """The ways to part k classes in two."""
    return formula("2^({} - 1)", lambda k: 2 ** (k - 1), k) - 1


def usual_length(k: Number) -> Number:
    """A random code's length (Allwein, Schapire and Singer 2000), or all the splits if they are fewer."""
    return formula("⌈10·log₂ {}⌉", lambda k: min(math.ceil(10 * math.log2(k)), n_splits(k)), k)


def hadamard(k: int) -> Array:
    """The Hadamard code for k classes: Sylvester's matrix, without its constant problem."""
    from scipy import linalg

    _check_size(k, hadamard_order(k))
    code: Array = linalg.hadamard(hadamard_order(k), dtype=np.int8)[:k, 1:] > 0
    return code


def identity(k: int) -> Array:
    """The code of one against all: a column for each of k classes."""
    _check_size(k, k)
    return np.eye(k, 1 if k == 2 else k, dtype=bool)  # two classes would pose the same problem twice


def exhaustive(k: int) -> Array:
    """The code with a column for every way to part k classes in two."""
    _check_size(k, n_splits(k))
    return _bits(np.arange(1, 2 ** (k - 1)), k).T


def random_code(k: int, length: int, rng: np.random.Generator) -> Array:
    """A random code with distinct words, and no column that is constant, repeated or another's opposite."""
    fewest = (k - 1).bit_length()
    if length < fewest:
        raise ValueError(f"a code of length {length} is too short for {k} classes; use at least {fewest}")
    if length > n_splits(k):
        raise ValueError(f"{k} classes have only {n_splits(k):,} different splits; use at most that length")
    _check_size(k, length)
    # These first columns tell the classes apart. Fewer could not, so none of them is redundant.
    first = _bits(rng.choice(2**fewest, k, replace=False), fewest).T
    splits = {(column ^ column[0]).tobytes(): column for column in first}
    while len(splits) < length:
        column = rng.random(k) < 0.5
        if column.any() and not column.all():
            splits.setdefault((column ^ column[0]).tobytes(), column)
    return np.column_stack(list(splits.values()))


def given_code(words: Sequence[Sequence[int]]) -> Array:
    """The code from a user's rows of ±1, or of 0 and 1: checked, and without constant columns."""
    if len(words) < 2 or len({len(word) for word in words}) != 1:
        raise ValueError("a code needs a row for each class, all of one length")
    entries = {entry for word in words for entry in word}
    if not (entries <= {-1, 1} or entries <= {0, 1}):
        raise ValueError("a code's entries must be -1 and 1, or 0 and 1; a problem cannot leave a class out")
    seen: dict[tuple[int, ...], int] = {}
    for number, word in enumerate(words, 1):
        if (twin := seen.setdefault(tuple(word), number)) != number:
            raise ValueError(f"rows {twin} and {number} of the code are equal; give each class its own")
    code = np.array(words) > 0
    return code[:, code.any(axis=0) & ~code.all(axis=0)]


def least_distance(code: Array) -> int:
    """The least Hamming distance between two of the code's words."""
    signs = np.where(code, 1.0, -1.0)
    return int(code.shape[1] - (signs @ signs.T)[np.triu_indices(len(code), 1)].max()) // 2


def code_problems(problem: Problem, code: Array) -> Iterator[Problem]:
    """A binary problem for each column of the code, from a multiclass problem."""
    for number, column in enumerate(code.T, 1):
        side = np.flatnonzero(column if 2 * column.sum() <= len(column) else ~column)
        members = "/".join(problem.classes[c] for c in side[:4]) + ("/..." if len(side) > 4 else "")
        question = f"{members} or not" if column[side[0]] else f"other than {members}, or not"
        yield problem.derive(y=column[problem.y], name=f"bit {number} ({question})")


def class_shares(probabilities: Array, code: Array) -> Array:
    """The shares of the classes that best explain each bit's probability, by least squares.

    They may be negative. For a Hadamard code of order n they are (1 + Σ ±(2q - 1))/n.
    """
    inverse = _inverse(code.tobytes(), len(code))
    shares: Array = inverse[0] + (2 * probabilities - 1) @ inverse[1:]
    return shares


@functools.lru_cache(maxsize=4)
def _inverse(cells: bytes, k: int) -> Array:
    signs = np.where(np.frombuffer(cells, dtype=bool).reshape(k, -1), 1.0, -1.0)
    table = np.column_stack([np.ones(k), signs])
    if np.array_equal(table @ table.T, table.shape[1] * np.eye(k)):  # exact, so that ties stay ties
        return np.asarray(table.T / table.shape[1])
    return np.linalg.pinv(table)


def _check_size(k: int, length: int) -> None:
    instead = "ecoc(code=random) has a short code, and dichotomy needs none"
    check_table_size(f"a code for {k:,} classes", k, length, instead=instead)


def _bits(values: Array, n_bits: int) -> Array:
    bits: Array = (values[:, None] >> np.arange(n_bits)) & 1 == 1
    return bits
