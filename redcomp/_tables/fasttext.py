"""Reads fastText's format: a text on each line, in which the words that begin with __label__ are labels."""

import re

import numpy as np

from .cells import strings
from .source import Source
from .table import Table

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


def looks_like_fasttext(text: str) -> bool:
    """A table may hold such labels too, but below a header."""
    first, _, rest = text.strip().partition("\n")
    return bool((_LABEL.search(first) or not re.search(r"[\t,;|]", first)) and _LABEL.search(rest or first))


def read_fasttext(text: str, source: Source) -> Table:
    lines = {number: line for number, line in enumerate(text.split("\n"), start=1) if line.strip()}
    columns = {"text": strings([" ".join(_LABEL.sub("", line).split()) for line in lines.values()])}
    if any(labels := [" ".join(dict.fromkeys(_LABEL.findall(line))) for line in lines.values()]):
        columns["label"] = strings(labels)
    else:
        source.facts.append("no word begins with __label__")
    return Table(
        source.name,
        list(columns),
        columns,
        np.array(list(lines)),
        declared={"text": "text"},
        usual_targets=list(columns)[1:],
        label_separator=" ",
    )
