"""Checks the arguments of a stage or kind against the fields of its dataclass."""

import dataclasses
import functools
import numbers
import types
import typing
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import numpy as np

from .._language.errors import Fault, Span, did_you_mean, either
from .._language.syntax import Argument
from .._language.values import read_value, write_value
from ..plugin import Range
from ..plugin._parameters import BRANCH

_KEPT_HINTS = "_redcomp_hints"
_PLAIN_TYPES: dict[Any, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    str: (str, "a word"),
    type(None): (type(None), "none"),
}


class Given(NamedTuple):
    """A value with its place in the text; None for one that came through `set_params`."""

    value: Any
    span: Span | None


class _Mismatch(Exception):
    pass


def by_name(step: str, arguments: Iterable[Argument], positional: list[str]) -> dict[str, Argument]:
    """Index arguments by parameter. Unnamed ones take the names in `positional`, in order."""
    named: dict[str, Argument] = {}
    free = iter(positional)
    for argument in arguments:
        name = argument.name or next(free, None)
        if name is None:
            mend = "write a parameter as name=value, and join steps with '->'"
            raise Fault(f"{step} has no place for this argument; {mend}", argument.span)
        if name in named:
            raise Fault(f"{name} is given twice; remove one", argument.span)
        named[name] = argument
    return named


def check_name(step: str, name: str, known: Iterable[str], span: Span | None) -> None:
    known = list(known)
    if name not in known:
        listing = f"it takes {', '.join(known)}" if known else "it takes none"
        raise Fault(f"{step} has no parameter {name!r}; {did_you_mean(name, known, listing)}", span)


def value_fields(cls: Any) -> dict[str, dataclasses.Field[Any]]:
    """The parameters that take values, as opposed to pipelines."""
    return {f.name: f for f in dataclasses.fields(cls) if f.init and BRANCH not in f.metadata}


def default_of(field: dataclasses.Field[Any]) -> Any:
    default = field.default_factory() if callable(field.default_factory) else field.default
    # A class that reaches a worker by value brings its own copies of MISSING.
    return dataclasses.MISSING if isinstance(default, type(dataclasses.MISSING)) else default


def instantiate(cls: Any, given: Mapping[str, Given], span: Span, **branches: Any) -> Any:
    """Build a stage or kind from checked values."""
    fields, values = value_fields(cls), {}
    for name, (value, place) in given.items():
        check_name(cls.name, name, fields, place)
        hint = type_hints(cls)[name]
        try:
            values[name] = _convert(value, hint)
        except _Mismatch:
            message = f"{cls.name}'s {name} must be {describe(hint)}, not {write_value(value)}"
            raise Fault(message, place) from None
    for name, field in fields.items():
        if name not in values and default_of(field) is dataclasses.MISSING:
            raise Fault(f"{cls.name} needs a value for {name}; write {cls.name}({name}=...)", span)
    try:
        return cls(**values, **branches)
    except ValueError as error:
        raise Fault(f"{cls.name}: {error}", span) from None


def read_arguments(cls: Any, arguments: Mapping[str, Argument]) -> dict[str, Given]:
    given = {}
    for name, argument in arguments.items():
        check_name(cls.name, name, value_fields(cls), argument.span)
        given[name] = Given(read_value(argument.value), argument.span)
    return given


def changed_values(instance: Any) -> dict[str, Any]:
    """The parameters that differ from their defaults, as the canonical text shows them."""
    values = {name: (getattr(instance, name), field) for name, field in value_fields(instance).items()}
    return {name: _as_lists(value) for name, (value, field) in values.items() if value != default_of(field)}


@functools.cache
def type_hints(cls: type) -> dict[str, Any]:
    return vars(cls).get(_KEPT_HINTS) or typing.get_type_hints(cls, include_extras=True)


def keep_hints(cls: type) -> None:
    """Annotations that are text name things in the class's script, which a worker does not have."""
    if dataclasses.is_dataclass(cls):
        setattr(cls, _KEPT_HINTS, {name: type_hints(cls)[name] for name in value_fields(cls)})


def literal_choices(hint: Any) -> list[Any]:
    """The values that a type lists."""
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return [choice for part in get_args(hint) for choice in literal_choices(part)]


def describe(hint: Any) -> str:
    """What a type allows, in the user's terms."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        bounds = [str(bound) for bound in arguments[1:] if isinstance(bound, Range)]
        return describe(arguments[0]) + "".join(f" ({bound})" for bound in bounds)
    if origin is Literal:
        return either(map(write_value, arguments))
    if origin in (Union, types.UnionType):
        return either(map(describe, arguments))
    if origin in (tuple, list):
        return "a list" if arguments[0] is Any else f"a list, each item {describe(arguments[0])}"
    return _PLAIN_TYPES[hint][1] if hint in _PLAIN_TYPES else "any value"


def _convert(value: Any, hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if isinstance(value, np.generic) or hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    if origin is Annotated:
        value = _convert(value, arguments[0])
        bounds = [bound for bound in arguments[1:] if isinstance(bound, Range)]
        if not isinstance(value, numbers.Real) or all(float(value) in bound for bound in bounds):
            return value
    elif origin is Literal:
        if any(type(value) is type(option) and value == option for option in arguments):
            return value
    elif origin in (Union, types.UnionType):
        for option in arguments:
            try:
                return _convert(value, option)
            except _Mismatch:
                continue
    elif origin in (tuple, list):
        if isinstance(value, list | tuple | range):
            return origin(_convert(item, arguments[0]) for item in value)
    elif hint in _PLAIN_TYPES:
        if isinstance(value, _PLAIN_TYPES[hint][0]) and isinstance(value, bool) == (hint is bool):
            return value
    else:
        return value
    raise _Mismatch


def _as_lists(value: Any) -> Any:
    return [_as_lists(item) for item in value] if isinstance(value, tuple) else value
