"""Builds a learner's estimator from its arguments, and checks them."""

import functools
import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import metadata
from typing import Any

from .._language.errors import Fault, Span
from .._language.syntax import Call, Node
from .._language.values import Verbatim, read_value, write_call
from ..plugin import EstimatorLearner, Kind
from ..plugin._limits import NESTED_LEARNERS
from ..plugin._warnings import recording
from .names import Names
from .parameters import Given, by_name, check_name
from .registry import Entry, Registry


def build_estimator(
    names: Names, entry: Entry, call: Call, kind: Kind, overrides: Mapping[str, Given], depth: int = 0
) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The estimator, its arguments as the canonical text shows them, and what `translate` returned."""
    from sklearn.base import clone

    given, shown = {}, {}
    for name, argument in by_name(entry.name, call.arguments or (), []).items():
        value, shown[name] = _read(names, name, argument.value, kind, depth)
        given[name] = Given(value, argument.span)
    for name, (value, _) in overrides.items():
        given[name], shown[name] = Given(clone(value, safe=False), None), value
    estimator = default_estimator(entry, kind, call.span)
    translated: dict[str, Any] = {}
    if names.checked and family_of(names.registry, entry, estimator, kind) is not entry:
        _check_value(estimator, "", call.span)  # a fused fit may never call the estimator's own checks
    # A nested estimator must be in place before its own parameters are set.
    for prefix in sorted({"", *map(_prefix, given)}, key=lambda prefix: (prefix.count("__"), prefix)):
        own = {name: argument for name, argument in given.items() if _prefix(name) == prefix}
        owner = estimator.get_params().get(prefix[:-2]) if prefix else estimator
        if not prefix or isinstance(entry.item, EstimatorLearner):
            learner = family_of(names.registry, entry, owner, kind).item
            values = {name.removeprefix(prefix): argument.value for name, argument in own.items()}
            with _refusing(names, f"{entry.name} ", call.span):
                translated |= {prefix + name: v for name, v in learner.translate(owner, values).items()}
        for name, (value, span) in own.items():
            if name in translated:
                continue
            if names.checked and not inspect.getfullargspec(type(estimator).__init__).varkw:
                check_name(entry.name, name, estimator.get_params() | translated, span)
            with _refusing(names, f"{entry.name} cannot take this {name}: ", span):
                estimator.set_params(**{name: value})
            if names.checked:
                _check_value(owner, repr(name.removeprefix(prefix)), span)
    return estimator, dict(sorted(shown.items())), translated


def _prefix(name: str) -> str:
    return "".join(name.rpartition("__")[:2])


@contextmanager
def _refusing(names: Names, opening: str, span: Span | None) -> Iterator[None]:
    try:
        yield
    except (AttributeError, TypeError, ValueError) as error:
        if names.checked:
            raise Fault(f"{opening}{error}", span) from None


def family_of(registry: Registry, entry: Entry, estimator: Any, kind: Kind) -> Entry:
    """An estimator given by class name or as an object belongs to the built-in learner of that very class."""
    if isinstance(entry.item, EstimatorLearner):
        for family in registry.with_role("learner"):
            path = family.item.estimators.get(kind.name, "") if family.builtin else ""
            if path.endswith(f".{type(estimator).__name__}") and type(family.item.build(kind)) is type(
                estimator
            ):
                return family
    return entry


def default_estimator(entry: Entry, kind: Kind, span: Span) -> Any:
    try:
        return entry.item.build(kind)
    except ImportError as error:
        package = (error.name or "").partition(".")[0]
        is_extra = package in metadata("redcomp").get_all("Provides-Extra", [])
        mend = f"pip install 'redcomp[{package}]'" if is_extra else "install what it needs"
        raise Fault(f"{entry.name} cannot be loaded: {error}; {mend}", span) from None
    except ValueError as error:
        raise Fault(str(error), span) from None


def _read(names: Names, parameter: str, node: Node, kind: Kind, depth: int) -> tuple[Any, Any]:
    """An argument's value and its shown form. Learners may be arguments of scikit-learn's ensembles."""

    @functools.cache  # each is read twice below, which would double with every level of nesting
    def build(call: Call) -> tuple[Any, Verbatim]:
        if depth >= NESTED_LEARNERS.value:
            message = f"learners are nested {depth + 1} deep or more, and {NESTED_LEARNERS}"
            raise Fault(f"{message}; use fewer levels", call.span)
        entry = names.entry(call)
        if entry.role != "learner" or not entry.item.solves(type(kind)):
            raise Fault(f"a value or a learner for {kind.name} belongs here", call.span)
        estimator, shown, _ = build_estimator(names, entry, call, kind, {}, depth + 1)
        name = names.spelling(entry)
        return estimator, Verbatim(write_call(name, shown) if shown else f"{name}()")

    if parameter.endswith("estimator") and isinstance(node, Call) and names.find(node.name):
        return build(node)
    return read_value(node, lambda call: build(call)[0]), read_value(node, lambda call: build(call)[1])


def _check_value(estimator: Any, quoted_name: str, span: Span | None) -> None:
    """Raise scikit-learn's complaint about that parameter, or any if no name is given.

    Its only public check is `fit`, which looks at the parameters before the data: so give it no data.
    Another library's `fit` might do anything, and its estimators check their values as leaves.
    """
    from sklearn.base import clone

    if type(estimator).__module__.startswith("sklearn."):
        try:
            with recording():
                clone(estimator).fit(None, None)
        except Exception as error:
            if type(error).__name__ == "InvalidParameterError" and f"{quoted_name} parameter" in str(error):
                raise Fault(str(error), span) from None
