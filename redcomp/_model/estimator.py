"""What scikit-learn asks of an estimator, worked out from the pipeline's plan."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from .._language.errors import PipelineError
from .._plan.plan import Plan, same_value, step_parameters
from .._plan.registering import adopt, registered_for
from .._plan.registry import installed
from .._plan.resolve import resolve
from .._present.drawing import to_svg
from .stack import FittedStack

# scikit-learn asks for tags and methods often. These plans are only read, never fitted.
_resolve_cached = functools.lru_cache(maxsize=256)(resolve)
_JOINT_TAGS = {"sparse": all, "allow_nan": all, "pairwise": any, "positive_only": any}


class PlannedEstimator(BaseEstimator):  # type: ignore[misc]
    """The parameters, tags and fitted attributes of a `Reduction`, whose constructor sets these fields."""

    pipeline: str
    learners: Mapping[str, Any] | None
    params: Mapping[str, Any] | None
    random_state: Any
    prepare: bool | Mapping[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters and, if `deep`, each step's as `step__name`."""
        own: dict[str, Any] = super().get_params(deep=False)
        if not deep:
            return own
        plan = self._unfitted_plan()
        overrides = self.params if isinstance(self.params, Mapping) else {}
        return {**own, **overrides, **(step_parameters(plan) if plan else {})}

    def set_params(self, **params: Any) -> Self:
        """Set constructor parameters or `step__name` values. The latter are checked at `fit`."""
        for_steps = {key: params.pop(key) for key in list(params) if "__" in key}
        own = self.get_params(deep=False)
        for key, value in params.items():
            if key not in own:
                raise ValueError(f"Invalid parameter {key!r}; use one of {', '.join(own)}, or step__name")
            setattr(self, key, value)
        current = self.get_params() if for_steps else {}
        if changed := {
            k: v for k, v in for_steps.items() if k not in current or not same_value(current[k], v)
        }:
            self.params = {**(self.params or {}), **changed}
        return self

    def get_metadata_routing(self) -> Any:
        """Request the first kind's own metadata, besides whatever `set_fit_request` asked for."""
        request = super().get_metadata_routing()
        plan = self._current_plan()
        for name in plan.kind.metadata if plan else ():
            for method in (request.fit, request.partial_fit, request.score):
                method.add_request(param=name, alias=True)
        for name in plan.kind.predict_metadata if plan else ():
            for method in (request.predict, request.decision_function, request.predict_proba):
                method.add_request(param=name, alias=True)
        return request

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if plan := self._current_plan():
            plan.kind.update_tags(tags)
            for name, joint in _JOINT_TAGS.items():
                setattr(tags.input_tags, name, joint(step.input_tags[name] for step in plan.learners))
        if self.prepare:
            inputs = tags.input_tags
            inputs.allow_nan = inputs.string = inputs.categorical = True
            inputs.sparse = inputs.positive_only = False
        return tags

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """For notebooks: scikit-learn's display, with the plan's graph under it."""
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in bundle and (plan := self._current_plan()):
            bundle["text/html"] += to_svg(plan)
        return bundle

    def __getstate__(self) -> dict[str, Any]:
        """What was registered travels with the model, so that a worker can read its text."""
        classes = registered_for(self.pipeline)
        return {**super().__getstate__(), **({"_registered": classes} if classes else {})}

    def __setstate__(self, state: dict[str, Any]) -> None:
        adopt(state.pop("_registered", ()))
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return "stack_" in vars(self)

    def _adopt(self, stack: FittedStack, **inputs: Any) -> None:
        self.stack_, self._settings_ = stack, (self.pipeline, self.learners, self.params)
        for name, value in (inputs | stack.plan.kind.attributes(stack.encoding)).items():
            setattr(self, name, value)

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))

    def _unfitted_plan(self) -> Plan | None:
        """The plan of the current parameters; None if they are faulty, which `fit` will explain."""
        try:
            if isinstance(self.pipeline, str) and self.learners is None and self.params is None:
                return _resolve_cached(self.pipeline, registry=installed())
            return resolve(self.pipeline, self.learners, self.params)
        except PipelineError:
            return None

    def _current_plan(self) -> Plan | None:
        """The fitted plan, unless the parameters have been set since."""
        then, now = vars(self).get("_settings_"), (self.pipeline, self.learners, self.params)
        is_current = then is not None and all(map(same_value, then, now))
        return self.stack_.plan if is_current else self._unfitted_plan()
