"""Catches one thread's warnings. `catch_warnings` in several threads can silence the process for good."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

Caught: TypeAlias = list[tuple[type[Warning], str]]

_caught: ContextVar[Caught | None] = ContextVar("caught", default=None)
_lock, _restore, _n_users = threading.Lock(), ExitStack(), 0


class _WhileRecording(type):
    """As a filter's category, such a class matches every warning, but only in the threads that record."""

    def __subclasscheck__(cls, category: type) -> bool:
        return _caught.get() is not None


class _Recorded(Warning, metaclass=_WhileRecording):
    pass


@contextmanager
def shared_filters() -> Iterator[None]:
    """One `catch_warnings` for all threads, from the first that enters to the last that leaves."""
    global _n_users
    with _lock:
        if not _n_users:
            _restore.enter_context(warnings.catch_warnings(action="always", category=_Recorded))
            show = warnings.showwarning

            def record(message: Any, category: type[Warning], *place: Any, **named: Any) -> None:
                if (caught := _caught.get()) is None:
                    show(message, category, *place, **named)
                else:
                    caught.append((category, str(message)))

            warnings.showwarning = record
        _n_users += 1
    try:
        yield
    finally:
        with _lock:
            _n_users -= 1
            if not _n_users:
                _restore.close()


@contextmanager
def recording() -> Iterator[Caught]:
    caught: Caught = []
    with shared_filters(), ExitStack() as stack:
        stack.callback(_caught.reset, _caught.set(caught))
        yield caught


@contextmanager
def ignoring(pattern: str) -> Iterator[None]:
    with recording() as caught:
        yield
    for category, message in caught:
        if not re.match(pattern, message):
            warnings.warn(message, category, stacklevel=3)
