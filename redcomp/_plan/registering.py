"""`register`: stages, kinds and learners that belong to no package."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ..plugin import Kind, Learner, Stage
from .parameters import keep_hints
from .registry import LOCAL, REGISTERED, Registry, installed, normalise, package_of


def register(*classes: Any) -> Any:
    """Make stages, kinds or learners from a notebook or script usable at once, here and on workers.

    A class replaces an earlier one of its name. It returns the first, and so serves as a decorator, above
    `@dataclass`. A model file names what it needs, which must be registered again before `load`.
    """
    for each in classes:
        if not (isinstance(each, type) and issubclass(each, Stage | Kind | Learner)):
            raise TypeError(f"register takes subclasses of Stage, Kind or Learner, not {each!r}")
    Registry().add(package_of(classes), LOCAL)  # so that a faulty one is refused, and spoils nothing
    for each in classes:
        for name in (each.name, *each.aliases):
            for taken in installed().find(name):
                if taken.package != LOCAL and not taken.is_recent:
                    owner = f"the {taken.role} {taken.name} of {taken.package}"
                    raise ValueError(f"the name {name!r} is taken by {owner}; choose another")
    for each in classes:
        with suppress(NameError):  # it may be defined by the time that a parameter is set
            keep_hints(each)
    adopt(classes)
    return classes[0] if classes else None


def adopt(classes: Iterable[Any]) -> None:
    """One name may stand for several stages, from or to different kinds."""
    new = {_key(each): each for each in classes}
    if any(REGISTERED.get(key) is not each for key, each in new.items()):
        for key in [
            old for old in REGISTERED for own in new if old[0] == own[0] and 1 in (len(old), len(own))
        ]:
            REGISTERED.pop(key, None)
        REGISTERED.update(new)
        installed.cache_clear()


def registered_for(pipeline: Any) -> list[type]:
    """What a worker needs to read this text: all that was registered, if the text names any of it."""
    if not (REGISTERED and isinstance(pipeline, str)):
        return []
    words = set(map(normalise, re.findall(r"[\w-]*\w", pipeline.replace("->", " "))))
    classes: list[Any] = list(REGISTERED.values())
    return (
        classes
        if any(normalise(name) in words for each in classes for name in (each.name, *each.aliases))
        else []
    )


def _key(cls: Any) -> tuple[str, ...]:
    return (normalise(cls.name), *([cls.source, cls.target] if issubclass(cls, Stage) else []))
