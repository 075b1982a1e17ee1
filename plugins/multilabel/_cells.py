"""Labels as text: lists in one cell, and columns of flags.

The keys of `style` are "label_separator"; "flags", the number in each cell, or "0" if cells name their
labels; and "label_marks", the signs that training labels hold, which therefore part nothing in a later file.
"""

import json
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from redcomp.plugin import Array

_FLAGS = {"true": 1, "yes": 1, "false": 0, "no": 0}
_FLAG = re.compile(r"([-+]?1|0)(?:\.0*)?")
_GAPS = {"", "nan", "none", "null", "na", "<na>"}
_BRACKETS = re.compile(
    r"(?:array|frozenset|set|list)\((?:[\[{](.*)[\]}](?:,\s*dtype=.*)?)?\)|\[(.*)\]|\{(.*)\}|c?\((.*)\)", re.S
)
_ITEM = re.compile(
    r"""\s*(np\.\w+\()?(?:u?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|([^\s,'"\[\]{}()]+))(?(1)\))(?:\s*,|\s|$)""",
    re.S,
)
_NUMBER = re.compile(r"-?\d+\.?\d*")


class _Quoted(str):
    """A label that is text, even if it looks like a number."""


def flag(value: Any) -> int | None:
    """1, 0 or -1, if that is what the value says."""
    text = str(value).strip().lower()
    return int(found[1]) if (found := _FLAG.fullmatch(text)) else _FLAGS.get(text)


def are_flags(rows: Sequence[Sequence[Any]], if_even: bool) -> bool:
    """A list of labels repeats none. `if_even` is the answer for lists that just have one length."""
    values = {flag(item) for item in {item for row in rows for item in row}}
    if not values or not (values <= {0, 1} or values <= {-1, 1}):
        return False
    return any(len(set(row)) < len(row) for row in rows) or (if_even and len(set(map(len, rows))) == 1)


def read_flags(cells: Array, place: Callable[[int, int], str]) -> Array:
    """A table of 0 and 1, or of -1 and 1, as the first."""
    import pandas as pd

    codes, distinct = pd.factorize(cells.ravel(), use_na_sentinel=False)
    values = [flag(cell) for cell in distinct]
    # Beside 0, -1 often means "unknown".
    if stray := [code for code, value in enumerate(values) if value is None or (value < 0 and 0 in values)]:
        where = place(*divmod(int((codes == stray[0]).argmax()), cells.shape[1]))
        raise ValueError(
            f"a label must be 0 or 1 (or -1 or 1 throughout), but {where} has {distinct[stray[0]]!r}"
        )
    return np.reshape((np.array(values) == 1)[codes], cells.shape).astype(np.int8)


def read_column(cells: Any, style: dict[str, str], place: Callable[[int], str]) -> Any:
    """A set of labels for each cell, or a 0/1 matrix. A `style` with no "flags" is settled here."""
    import pandas as pd

    codes, distinct = pd.factorize(cells)
    texts, is_settled = [cell.strip() for cell in distinct], "flags" in style
    is_given = "label_separator" in style

    def where(code: int) -> str:
        return f"{place(int((codes == code).argmax()))} has {texts[code]!r}"

    opened = _opened(texts, style.get("label_marks", ""), where)
    rows = _split(opened, style, where)
    if not is_settled:
        filled = [row for row, text in zip(rows, texts, strict=True) if text]
        is_matrix = are_flags(filled, if_even=not is_given or any(isinstance(c, list) for c in opened))
        style["flags"] = str(len(filled[0]) if is_matrix else 0)
        style["label_marks"] = "".join(sorted(set(";|,[{(") & set("".join(set[str]().union(*rows)))))
    if width := int(style["flags"]):
        for code, row in enumerate(rows):
            if len(row) != width:
                expected = (
                    f"each cell must hold {width} of 0 and 1" if width > 1 else "a label must be 0 or 1"
                )
                raise ValueError(f"{expected}, but {where(code)}")
        return read_flags(np.array(rows, dtype=object), lambda code, _: place((codes == code).argmax()))[
            codes
        ]
    typed = _typed({label for row in rows for label in row})
    return np.fromiter((frozenset(map(typed.get, row)) for row in rows), object)[codes].tolist()


def write_sets(sets: Iterable[Any], classes: list[Any], is_from_text: bool) -> Array:
    """`a;b`, or JSON arrays if some label would not be read back from that."""
    # A cell that starts like a formula would gain an apostrophe.
    unsafe = re.compile(r";|^[-+=@\[{(]" if is_from_text else ";")
    as_json = any(unsafe.search(str(label)) for label in classes)
    rows = list(map(frozenset, sets))
    cells = {
        row: json.dumps(sorted(row), ensure_ascii=False) if as_json else ";".join(sorted(map(str, row)))
        for row in set(rows)
    }
    return np.array([cells[row] for row in rows], dtype=object)


def note_joined(labels: Iterable[Any], known: set[str]) -> None:
    """Warn of a label that looks like several of the `known` ones."""
    for label in sorted(map(str, labels)):
        if len(parts := re.split(r"\s*[,|;]\s*", label)) > 1 and known.issuperset(parts):
            warnings.warn(f"{label!r} is read as one label; --label-separator can part it", stacklevel=2)
            return


def _opened(texts: list[str], marks: str, where: Callable[[int], str]) -> list[Any]:
    """For each cell the items of its list, or the text that is still to be split."""
    found = [_BRACKETS.fullmatch(text) for text in texts]
    inner = [match and "".join(filter(None, match.groups())).strip() for match in found]
    # Brackets round bare words may belong to a label, as in "(none)", unless every cell has them.
    all_are_lists = any(found) and all(m or t.lower() in _GAPS for m, t in zip(found, texts, strict=True))
    opened: list[Any] = []
    for code, (text, body) in enumerate(zip(texts, inner, strict=True)):
        items = None if body is None else _items(body)
        is_list = all_are_lists and text[:1] not in set(marks)
        if items is not None and (
            not body
            or any(isinstance(item, _Quoted) for item in items)
            or (
                (is_list or text[0] == "[")
                and all(_NUMBER.fullmatch(i) or i.lower() in ("true", "false") for i in items)
            )
        ):
            opened.append([item for item in items if item])
        elif re.match(
            r"""[\[{(]\s*['"]|\[\s*[\[{].*[\]}]$|\[.*\s\.\.\.,?\s|\[[\d.]+,[\d.,\s]*$""", text, re.S
        ):
            raise ValueError(f"{where(code)}, which is not a whole, flat list of labels")
        else:
            opened.append(
                (body or "") if is_list and not re.search(r"[\])}]\s*[;|,]\s*[\[({]", text) else text
            )
    return opened


def _items(body: str) -> list[str] | None:
    """What stands between the brackets of a list from Python, NumPy, JSON or R. None if it is no list."""
    items, position = list[str](), 0
    while position < len(body):
        if not (match := _ITEM.match(body, position)) or match[3] == "...":
            return None
        if match[2]:
            items.append(_Quoted(unicodedata.normalize("NFC", _unescaped(match[2]).strip())))
        elif match[3].lower() not in _GAPS:
            items.append(match[3].removesuffix(".") if _NUMBER.fullmatch(match[3]) else match[3])
        position = match.end()
    # Bare words with only a space between them may be one label, as in {"a,b",dark blue}.
    if "," in body and len(items) > 1 and any(not isinstance(item, _Quoted) for item in items):
        return items if not re.search(r"\w\s+\w", re.sub(r"""(["']).*?\1""", ",", body)) else None
    return items


def _unescaped(quoted: str) -> str:
    if "\\" in quoted:
        with suppress(ValueError):
            return str(json.loads(quoted))
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            return quoted[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
    return quoted[1:-1]


def _split(opened: list[Any], style: dict[str, str], where: Callable[[int], str]) -> list[list[str]]:
    plain = [cell for cell in opened if isinstance(cell, str)]
    own, is_settled = style.get("label_separator"), "flags" in style
    # `predict` writes semicolons, whatever the training file had.
    others = (";" if is_settled else "") if own else ";|,"
    marks = [*filter(None, [own]), *(mark for mark in others if mark not in style.get("label_marks", ""))]
    mark = next((mark for mark in marks if any(mark in cell for cell in plain)), own)
    if mark:
        style.setdefault("label_separator", mark)
    elif not is_settled:
        counts = Counter(word for cell in plain for word in set(cell.split()))
        for cell in plain:
            if len(words := cell.split()) > 1 and all(counts[w] > 1 or flag(w) is not None for w in words):
                raise ValueError(
                    f"{where(opened.index(cell))}, which may be one label or {len(words)}; give "
                    "--label-separator space, or --label-separator ';' to keep the words together"
                )
    parts = (
        cell if isinstance(cell, list) else map(str.strip, cell.split(mark) if mark else [cell])
        for cell in opened
    )
    rows = [[label for label in row if label] for row in parts]
    if mark and not own and not is_settled:
        labels = {label for row in rows for label in row}
        note_joined(labels, labels)
    return rows


def _typed(labels: set[str]) -> dict[str, Any]:
    """Numbers, if every label is one that would be written as it was typed."""
    if not any(isinstance(label, _Quoted) for label in labels):
        for number in (int, float):
            with suppress(ValueError):
                if all(_NUMBER.fullmatch(t) and len(t) < 19 and str(number(t)) == t for t in labels):
                    return {label: number(label) for label in labels}
    return {label: str(label) for label in labels}
