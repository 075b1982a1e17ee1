"""Reads CoNLL and CoNLL-U: a token on each line, and a blank line after each sentence."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from .cells import strings
from .source import Source
from .table import Table
from .words import describe_words

_Token = tuple[int, int, list[str]]
"""Its line, its sentence and its cells."""

_CONLLU = ["id", "word", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_BLANK_WORD = re.compile(r"[^\S \t]+(?=[ \t])| (?=\t)")
_CHUNK_TAG = re.compile(r"O|[BIESLU]-\S+")


def looks_like_conllu(text: str) -> bool:
    return bool(
        re.match(r"(?:\s|#.*\n)*+1(?:-\d+)?(?:\t[^\t\n]+){4}\t(?:_|\S+=\S+)(?:\t[^\t\n]+){4}\n", text)
    )


def looks_like_conll(text: str) -> bool:
    """Sentences of words with tags, and no header: a table has numbers, or a first row like no other."""
    tokens = [token for token in _tokens(text, _split) if not token[2][0].startswith("#")]
    rows = [cells for _, _, cells in tokens]
    if not rows or not 1 < tokens[-1][1] < len(rows) or len(rows[0]) < 2:
        return False
    is_tag = _CHUNK_TAG.fullmatch(rows[0][-1]) or any(cells[-1] == rows[0][-1] for cells in rows[1:])
    fitting = sum(len(cells) == len(rows[0]) and not re.search(r"\d|.[,;|]", cells[0]) for cells in rows)
    return bool(is_tag) and 2 * fitting > len(rows)


def read_conll(text: str, source: Source) -> Table:
    """The word comes first and the tag last."""
    tokens = _without_comments(list(_tokens(text, _split)), source)
    if looks_like_conllu(text):
        source.facts.append("ten columns, which --format conllu would name")
    names = ["word", *(f"column_{n}" for n in range(2, len(tokens[0][2]) + 1 if tokens else 0))]
    return _table(source.name, names, tokens, targets=names[1:][-1:], observed=names)


def read_conllu(text: str, source: Source) -> Table:
    """Only the word is a feature: the other columns are annotations, which give the answer away."""

    def split(line: str) -> list[str]:
        return (
            [] if re.match(r"\s*(#|\d+[-.]\d+\s)", line) else list(map(str.strip, line.strip().split("\t")))
        )

    return _table(source.name, _CONLLU, list(_tokens(text, split)), targets=["upos"], observed=["word"])


def _split(line: str) -> list[str]:
    word, line = _BLANK_WORD.match(line), line.strip()
    cells = re.split(r" *\t[ \t]*", line) if "\t" in line else list(filter(None, line.split(" ")))
    return [] if line.startswith("-DOCSTART-") else [word[0], *cells] if word else cells


def _tokens(text: str, split: Callable[[str], list[str]]) -> Iterator[_Token]:
    sentence, is_open = 0, False
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            is_open = False
        elif cells := split(line):
            sentence, is_open = sentence + (not is_open), True
            yield number, sentence, cells


def _without_comments(tokens: list[_Token], source: Source) -> list[_Token]:
    """A line with # that comes before its sentence's words is a comment, unless it is annotated like them."""
    plain = [cells for _, _, cells in tokens if not cells[0].startswith("#")]
    seconds = {"#"} | {cells[1] for cells in plain if len(cells) > 1}  # a lemma repeats the token

    def is_token(cells: list[str]) -> bool:
        is_prose = cells[0] == "#" and re.search(r"[a-z\d]", "".join(cells)) and cells[1] not in seconds
        return len(cells) == len(plain[0]) and (not is_prose or bool(_CHUNK_TAG.fullmatch(cells[-1])))

    kept: list[_Token] = []
    for token in tokens if plain else ():
        if token[2][0][0] != "#" or (kept and kept[-1][1] == token[1]) or is_token(token[2]):
            kept.append(token)
    if kept and len(kept) < len(tokens):
        source.facts.append(f"{len(tokens) - len(kept)} comment lines")
    return kept or tokens


def _table(
    source: str, names: list[str], tokens: list[_Token], targets: list[str], observed: list[str]
) -> Table:
    if not tokens:
        raise ValueError(f"{source} has no tokens")
    for line, _, cells in tokens:
        if len(cells) != len(names):
            raise ValueError(f"{source}, line {line} has {len(cells)} columns, but a token has {len(names)}")
    lines, sentences = (np.array([token[part] for token in tokens]) for part in (0, 1))
    columns = {name: strings([cells[i] for _, _, cells in tokens]) for i, name in enumerate(names)}
    features = list(describe_words({name: columns[name] for name in observed}, sentences))
    columns["sentence"] = strings(map(str, sentences.tolist()))
    columns |= {name: values for name, _, values in features}
    return Table(
        source,
        list(columns),
        columns,
        lines,
        stays_sparse=True,
        usual_targets=targets,
        group="sentence",
        origins={name: origin for name, origin, _ in features},
    )
