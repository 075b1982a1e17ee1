"""Reads CoNLL and CoNLL-U: a token on each line, and a blank line after each sentence."""

import io
import re
from collections.abc import Callable, Iterator

import pandas as pd

from .cells import strings
from .table import Table
from .words import describe_words

_CONLLU = ["id", "word", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_SENTENCE = "sentence"


def read_conll(text: str, source: str) -> Table:
    """The word comes first and the tag last. `#` is a token like any other."""
    tokens = list(_tokens(text, lambda line: None if line.startswith("-DOCSTART-") else _split(line)))
    names = ["word", *(f"column_{n}" for n in range(2, len(tokens[0][2]) + 1 if tokens else 0))]
    return _table(source, names, tokens, targets=names[1:][-1:], observed=names)


def read_conllu(text: str, source: str) -> Table:
    """Only the word is a feature: the other columns are annotations, which give the answer away."""

    def split(line: str) -> list[str] | None:
        return None if re.match(r"#|\d+[-.]\d+\s", line) else [cell.strip() for cell in line.split("\t")]

    return _table(source, _CONLLU, list(_tokens(text, split)), targets=["upos"], observed=["word"])


def _split(line: str) -> list[str]:
    return re.split(r" *\t[ \t]*" if "\t" in line else r" +", line)


def _tokens(text: str, split: Callable[[str], list[str] | None]) -> Iterator[tuple[int, int, list[str]]]:
    """Each token's line, sentence and cells. `split` gives None for a line that holds no token."""
    sentence, is_open = 0, False
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if not (line := line.strip()):
            is_open = False
        elif (cells := split(line)) is not None:
            sentence, is_open = sentence + (not is_open), True
            yield number, sentence, cells


def _table(
    source: str,
    names: list[str],
    tokens: list[tuple[int, int, list[str]]],
    targets: list[str],
    observed: list[str],
) -> Table:
    if not tokens:
        raise ValueError(f"{source} has no tokens")
    for number, _, cells in tokens:
        if len(cells) != len(names):
            raise ValueError(
                f"{source}, line {number} has {len(cells)} columns, where a token has {len(names)}"
            )
    numbers, sentences, rows = zip(*tokens, strict=True)
    frame = pd.DataFrame(list(rows), index=list(numbers), columns=names, dtype=object)
    frame[_SENTENCE] = pd.Series(map(str, sentences), frame.index, dtype=object)
    features, origins = describe_words(frame[observed], frame[_SENTENCE])
    return Table(
        source,
        [*frame.columns, *features.columns],
        {name: strings(column) for name, column in [*frame.items(), *features.items()]},
        frame.index.to_numpy(),
        stays_sparse=True,
        usual_targets=targets,
        group=_SENTENCE,
        origins=origins,
    )
