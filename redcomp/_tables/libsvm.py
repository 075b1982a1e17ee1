"""Reads libsvm files: `label qid:7 1:0.5 12:1 # comment`, where the label may be a list such as `2,5`."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from .cells import strings
from .source import Source, open_source
from .style import Style
from .table import Table

_LINE = re.compile(r"(?P<label>[^\s:,]*(?:,\s*[^\s:,]+)*(?=\s|$))?\s*(?:qid:(?P<qid>\S+))?(?P<features>.*)")
_COUNTS = r"\d+[ \t]+\d+[ \t]+\d+"  # of rows, features and labels, where the labels are very many
_START, _PAIR = r"(?:[-+\d.,]+[ \t]+)?(?:qid:\S+[ \t]+)?", r"\d+:[-+\d.eE]+\s+"
_DENSE_SHARE = 1 / 3  # of cells filled, from which a dense array takes no more room


def looks_like_libsvm(text: str) -> bool:
    skipped = r"(?:\s|#.*\n|[-+\d.,]+ *\n)*+"  # a row of zeros has only its label
    return bool(re.match(rf"(?:\s*{_COUNTS})?(?:{skipped}{_START}{_PAIR}){{2}}", text))


def read_libsvm(text: str, source: Source) -> Table:
    """Features are named by their index as written, so files that count from 0 and from 1 both work."""
    lines = enumerate((line.partition("#")[0].strip() for line in text.split("\n")), start=1)
    rows = {number: match for number, line in lines if line and (match := _LINE.fullmatch(line))}
    if rows and re.fullmatch(_COUNTS, rows[min(rows)][0]):
        source.facts.append(f"its first line counts {rows.pop(min(rows))[0].split()[0]} rows")
    if not rows:
        raise ValueError(f"{source.name} has no rows")
    X = _features({number: row["features"] for number, row in rows.items()}, source.name)
    cells = {"label": [row["label"] or "" for row in rows.values()]}
    queries = [row["qid"] or "" for row in rows.values()]
    if queries := queries if any(queries) else _queries_beside(source, len(rows)):
        cells["qid"] = queries
    used, columns = np.unique(X.indices, return_inverse=True)  # hashed indices run into the billions
    X = sparse.csr_array((X.data, columns, X.indptr), shape=(len(rows), len(used)))
    names = [str(index) for index in used]
    return Table(
        source.name,
        [*cells, *names],
        {name: strings(column) for name, column in cells.items()},
        np.array(list(rows)),
        sparse=X.tocsc(),
        sparse_columns={name: position for position, name in enumerate(names)},
        stays_sparse=X.nnz < _DENSE_SHARE * len(rows) * len(used),
        omits_zero_columns=True,
        usual_targets=["label"],
        label_separator=",",
        group="qid" if "qid" in cells else None,
    )


def _queries_beside(source: Source, n_rows: int) -> list[str]:
    """LightGBM's .query file and XGBoost's .group file hold the number of rows in each group."""
    stems = source.name, re.sub(r"\.(gz|bz2|xz|zip)$", "", source.name), Path(source.name).with_suffix("")
    for path in filter(Path.is_file, (Path(f"{stem}.{end}") for stem in stems for end in ("query", "group"))):
        with open_source(path, Style()) as beside:
            sizes = beside.text(whole=True).read().split()
        if all(map(str.isdecimal, sizes)) and sum(map(int, sizes)) == n_rows:
            source.facts.append(f"{len(sizes)} groups from {path.name}")
            return [str(group) for group, size in enumerate(sizes, start=1) for _ in range(int(size))]
        # Not an error, since only some kinds use groups.
        warnings.warn(f"{path} is not used: it must hold group sizes that add up to {n_rows}", stacklevel=2)
    return []


def _features(lines: dict[int, str], source: str) -> Any:
    def load(*texts: str) -> Any:
        content = "".join(f"0 {text}\n" for text in texts).encode()
        X = load_svmlight_file(io.BytesIO(content), zero_based=True)[0]
        if np.isinf(X.data).any():
            raise ValueError("a value is infinite")
        return X

    try:
        return load(*lines.values())
    except (ValueError, OverflowError):
        for number, line in lines.items():  # scikit-learn does not say where
            try:
                load(line)
            except (ValueError, OverflowError) as error:
                expected = "features are index:value pairs with rising indices"
                raise ValueError(f"{source}, line {number}: {error}; {expected}") from None
        raise
