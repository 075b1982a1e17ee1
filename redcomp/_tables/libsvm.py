"""Reads libsvm files: `label qid:7 1:0.5 12:1 # comment`, where the label may be a list such as `2,5`."""

import io
import re
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from .cells import strings
from .table import Table

_LINE = re.compile(r"(?P<label>[^\s:,]*(?:,\s*[^\s:,]+)*(?=\s|$))?\s*(?:qid:(?P<qid>\S+))?(?P<features>.*)")
_DENSE_SHARE = 1 / 3  # of cells filled, from which a dense array takes no more room


def looks_like_libsvm(text: str) -> bool:
    return bool(
        re.match(r"(?:\s|#.*\n)*+(?:[-+\d.,]+[ \t]+)?(?:qid:\S+[ \t]+)?(?:\d+:[-+\d.eE]+\s+){2}", text)
    )


def read_libsvm(text: str, source: str) -> Table:
    """Features are named by their index as written, so files that count from 0 and from 1 both work."""
    lines = enumerate((line.partition("#")[0].strip() for line in io.StringIO(text, newline=None)), start=1)
    rows = {number: match for number, line in lines if line and (match := _LINE.fullmatch(line))}
    if rows and re.fullmatch(r"\d+ \d+ \d+", rows[first := min(rows)][0]):
        del rows[first]  # files with very many labels begin with their counts of rows, features and labels
    if not rows:
        raise ValueError(f"{source} has no rows")
    X = _features({number: row["features"] for number, row in rows.items()}, source)
    cells = {"label": [row["label"] or "" for row in rows.values()]}
    if any(row["qid"] for row in rows.values()):
        cells["qid"] = [row["qid"] or "" for row in rows.values()]
    used, columns = np.unique(X.indices, return_inverse=True)  # hashed indices run into the billions
    X = sparse.csr_array((X.data, columns, X.indptr), shape=(len(rows), len(used)))
    names = [str(index) for index in used]
    return Table(
        source,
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


def _features(lines: dict[int, str], source: str) -> Any:
    def load(*texts: str) -> Any:
        X = load_svmlight_file(
            io.BytesIO("".join(f"0 {text}\n" for text in texts).encode()), zero_based=True
        )[0]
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
