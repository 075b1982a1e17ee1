"""The default features of tokens, as columns of categories."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from ..plugin import Array
from .cells import Coded, strings

_REACH = 2
_WINDOW = range(-_REACH, _REACH + 1)


def _shape(word: str) -> str:
    """`McCoy-2` is `XxXx-d`."""
    marks = ("X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word)
    return re.sub(r"(.)\1+", r"\1", "".join(marks))


_OF_A_WORD: dict[str, Callable[[str], str]] = {
    "shape": _shape,
    "first1": lambda word: word[:1].lower(),
    "first3": lambda word: word[:3].lower(),
    "last1": lambda word: word[-1:].lower(),
    "last2": lambda word: word[-2:].lower(),
    "last3": lambda word: word[-3:].lower(),
}


def describe_words(tokens: dict[str, Any], sentences: Array) -> Iterator[tuple[str, str, Any]]:
    """Each feature's name, the column that it comes from, and its values.

    Every column is seen in a window, which is empty beyond the sentence's ends. Annotations, having few
    values, are also seen in neighbouring pairs.
    """
    codes, words = Coded.of(tokens["word"])
    for name, describe in _OF_A_WORD.items():
        yield f"word.{name}", "word", strings(map(describe, words)).take(codes)
    rows, padded = np.arange(len(codes)), np.pad(sentences, _REACH, constant_values=-1)
    near = {at: pa.array(rows + at, mask=padded[rows + at + _REACH] != sentences) for at in _WINDOW}
    for name, column in (tokens | {"word": strings(map(str.lower, words)).take(codes)}).items():
        seen = {at: column.take(near[at]).fill_null("") for at in _WINDOW}
        yield from ((f"{name}({at:+})", name, seen[at]) for at in _WINDOW)
        for at in _WINDOW[:-1] if name != "word" else ():
            pairs = compute.binary_join_element_wise(seen[at], seen[at + 1], strings([" "])[0])
            yield f"{name}({at:+},{at + 1:+})", name, pairs
