"""Sets of options that commands share, declared once, and the decorators that show them to Typer."""

import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from .._tables.style import Style
from . import options

Command = Callable[..., None]

_FILE_OPTIONS = {
    "format": options.Format,
    "encoding": options.Encoding,
    "delimiter": options.Delimiter,
    "quote": options.Quote,
    "header": options.Header,
    "sheet": options.Sheet,
    "decimal": options.Decimal,
    "dates": options.Dates,
}


def takes_style(command: Command) -> Command:
    """The options that say how a file is written stand for the command's parameter `style`."""
    shown = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _FILE_OPTIONS.items()
    ]
    return _expanded(command, "style", Style, shown)


def _expanded(command: Command, name: str, build: Callable[..., Any], shown: list[Parameter]) -> Command:
    parameters = [
        each.replace(kind=Parameter.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for each in (shown if own.name == name else [own])
    ]

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        built = build(**{each.name: values.pop(each.name) for each in shown})
        command(**{name: built}, **values)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded
