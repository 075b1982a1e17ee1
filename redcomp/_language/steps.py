"""The resolved steps of a plan, which the engine runs."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pluggy

from ..plugin import Kind, Learner, Stage, is_linear
from ..plugin._hooks import StageHooks, manager_for
from .values import write_call


@dataclass(eq=False)
class _Step:
    id: str
    """Unique in the plan, and the prefix of its parameters in `set_params`: `svm`, `svm_2`."""
    name: str
    package: str
    arguments: dict[str, Any]
    """As the canonical text shows them."""
    kind: Kind
    """The kind of problem that it takes."""
    kind_name: str
    offers: frozenset[str]


@dataclass(eq=False)
class LearnerStep(_Step):
    learner: Learner
    estimator: Any

    def walk(self) -> Iterator[Step]:
        yield self

    def text(self, kind_arguments: dict[str, Any] | None = None) -> str:
        return write_call(self.kind_name, kind_arguments or {}, write_call(self.name, self.arguments))


@dataclass(eq=False)
class StageStep(_Step):
    stage: Stage
    below: Step | None
    branches: list[Step] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)
    """The text of the pipelines among its arguments that have no name."""

    @property
    def children(self) -> list[Step]:
        return [*self.branches, *([self.below] if self.below else [])]

    def walk(self) -> Iterator[Step]:
        """This step and all below it, in the order of the canonical text."""
        yield self
        for child in self.children:
            yield from child.walk()

    def text(self, kind_arguments: dict[str, Any] | None = None) -> str:
        parts = [write_call(self.kind_name, kind_arguments or {}), self.own_text()]
        return " -> ".join([*parts, self.below.text()] if self.below else parts)

    def own_text(self) -> str:
        return write_call(self.name, self.arguments, *self.unnamed)

    @functools.cached_property
    def hook(self) -> pluggy.HookRelay:
        return manager_for(StageHooks, self.stage).hook

    @functools.cached_property
    def passes_through(self) -> bool:
        return not self.hook.transform_prediction.get_hookimpls()

    @functools.cached_property
    def asks_selectively(self) -> bool:
        """Whether it puts its own questions at prediction, rather than asking all models at once."""
        implementations = self.hook.transform_prediction.get_hookimpls()
        return any(inspect.isgeneratorfunction(hook.function) for hook in implementations)

    @functools.cached_property
    def over_linear(self) -> bool:
        below = (self.below or self).walk()
        return all(is_linear(step.estimator) for step in below if isinstance(step, LearnerStep))

    def __getstate__(self) -> dict[str, Any]:
        # Hook callers do not pickle.
        return {key: value for key, value in vars(self).items() if key != "hook"}


Step: TypeAlias = LearnerStep | StageStep
