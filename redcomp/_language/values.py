"""Values: from syntax to Python, and back to text."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import Fault
from .syntax import Call, Group, Node, Quoted

_KEYWORDS = {"true": True, "false": False, "none": None}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
# A leading zero makes a word, so that a class called 007 stays as typed.
_WHOLE = rf"(?:0|(?!0){_DIGITS})"
_INTEGER = re.compile(rf"[+-]?{_WHOLE}")
_DECIMAL = re.compile(
    rf"[+-]?(?:inf|(?:{_WHOLE}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[+-]?{_DIGITS})?)", re.I
)
_BARE_WORD = re.compile(r"[^\W\d]\w*(?:[-.]\w+)*")
_LONGEST_INTEGER = 100  # digits; Python refuses to convert much longer ones


@dataclass(frozen=True)
class Verbatim:
    """A value that is written as this text: a pipeline or an estimator given as an argument."""

    text: str


def read_word(word: str) -> Any:
    if word.lower() in _KEYWORDS:
        return _KEYWORDS[word.lower()]
    if _INTEGER.fullmatch(word) and len(word) <= _LONGEST_INTEGER:
        return int(word)
    return float(word) if word.isascii() and _DECIMAL.fullmatch(word) else word


def refuse_pattern(node: Node) -> None:
    if isinstance(node, Group) and node.form in ("choice", "star"):
        raise Fault("a pattern stands for many pipelines; choose one here", node.span)


def read_value(node: Node, read_call: Callable[[Call], Any] | None = None) -> Any:
    """The Python value of a node. `read_call` gives meaning to `name(...)` inside it."""
    refuse_pattern(node)
    if isinstance(node, Quoted):
        return node.text
    if isinstance(node, Call):
        if node.arguments is None:
            return read_word(node.name)
        if read_call:
            return read_call(node)
    if isinstance(node, Call) or node.form == "chain":
        raise Fault("a value belongs here, not a step; put it in quotes if it is text", node.span)
    items = [read_value(item, read_call) for item in node.items]
    if node.form != "mapping":
        return items if node.form == "list" else tuple(items)
    mapping = {}
    for key, name, value in zip(node.items[::2], items[::2], items[1::2], strict=True):
        if isinstance(key, Group) or (isinstance(key, Call) and key.arguments is not None):
            raise Fault("a key must be a number or a word", key.span)
        if name in mapping:
            raise Fault(f"the key {write_value(name)} is given twice; remove one", key.span)
        mapping[name] = value
    return mapping


def write_value(value: Any) -> str:
    """Text that `read_value` turns back into the value. An object that has none is shown by its repr."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    match value:
        case Verbatim(text):
            return text
        case None | bool():
            return str(value).lower()
        case int() | float():
            return repr(value)
        case str() if _BARE_WORD.fullmatch(value) and read_word(value) == value:
            return value
        case str():
            escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            return f'"{escaped}"'
        case list():
            return f"[{', '.join(map(write_value, value))}]"
        case tuple():
            return f"({', '.join(map(write_value, value))}{',' if len(value) == 1 else ''})"
        case Mapping():
            return "{" + ", ".join(f"{write_value(k)}: {write_value(v)}" for k, v in value.items()) + "}"
    return write_value(repr(value))


def write_call(name: str, named: Mapping[str, Any], *unnamed: str) -> str:
    arguments = [*unnamed, *(f"{key}={write_value(value)}" for key, value in named.items())]
    return f"{name}({', '.join(arguments)})" if arguments else name
