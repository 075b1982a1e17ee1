"""The default features of tokens, as columns of categories."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

_WINDOW = range(-2, 3)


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


def describe_words(tokens: Any, sentences: Any) -> tuple[Any, dict[str, str]]:
    """The features, and the column that each comes from. The first column of `tokens` holds the words.

    Every column is seen in a window, which is empty beyond the sentence's ends. Annotations, having few
    values, are also seen in neighbouring pairs.
    """
    word, *annotations = tokens.columns
    distinct = tokens[word].unique()
    features = {
        f"{word}.{name}": tokens[word].map(dict(zip(distinct, map(describe, distinct), strict=True)))
        for name, describe in _OF_A_WORD.items()
    }
    origins = dict.fromkeys(features, word)
    for name in tokens:
        by_sentence = (tokens[name].str.lower() if name == word else tokens[name]).groupby(
            sentences, sort=False
        )
        seen = {f"{at:+}": by_sentence.shift(-at, fill_value="") for at in _WINDOW}
        if name in annotations:
            seen |= {f"{at:+},{at + 1:+}": seen[f"{at:+}"] + " " + seen[f"{at + 1:+}"] for at in _WINDOW[:-1]}
        for place, values in seen.items():
            features[f"{name}({place})"], origins[f"{name}({place})"] = values, name
    return pd.DataFrame(features, dtype=object), origins
