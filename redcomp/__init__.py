"""redcomp compiles a pipeline string into a checked stack of learning reductions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._audit import audit
    from ._compare import compare
    from ._estimator import Reduction
    from ._language import PipelineError, parse
    from ._saving import load, save

__all__ = ["PipelineError", "Reduction", "audit", "compare", "load", "parse", "save"]

# Loaded on first use: `redcomp --help` must not wait for scikit-learn.
_HOMES = {
    "PipelineError": "._language",
    "Reduction": "._estimator",
    "audit": "._audit",
    "compare": "._compare",
    "load": "._saving",
    "save": "._saving",
    "parse": "._language",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
