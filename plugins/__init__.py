"""The built-in kinds, stages and learners. A new one is a new file: nothing lists them."""

import functools
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from redcomp.plugin import Kind, Learner, Stage, hookimpl

from .learners.by_class import learner_for_class


def _module_names(package: str) -> Iterator[str]:
    """Modules and folders whose names begin with an underscore hold helpers, and load on demand."""
    for module in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
        if not module.name.rpartition(".")[2].startswith("_"):
            yield from _module_names(module.name) if module.ispkg else [module.name]


@functools.cache
def _classes() -> list[type]:
    modules = map(import_module, _module_names(__name__))
    members = ((module.__name__, member) for module in modules for member in vars(module).values())
    return [member for name, member in members if isinstance(member, type) and member.__module__ == name]


def _declared(base: type) -> list[Any]:
    return [member for member in _classes() if issubclass(member, base) and hasattr(member, "name")]


@hookimpl
def redcomp_kinds() -> list[type[Kind]]:
    return _declared(Kind)


@hookimpl
def redcomp_stages() -> list[type[Stage]]:
    return _declared(Stage)


@hookimpl
def redcomp_learners() -> list[type[Learner]]:
    return _declared(Learner)


@hookimpl
def redcomp_find_learner(name: str) -> Learner | None:
    return learner_for_class(name)
