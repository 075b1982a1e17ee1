"""The migration from format 1, which kept the text of a plan where format 2 keeps its steps."""

from typing import Any

from ..._plan.resolve import resolve
from .steps import flatten_plan


def migrate(manifest: dict[str, Any], state: dict[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The steps and the state of format 2."""
    parameters, tree = state["parameters"], state["tree"]
    # Canonical text has no gap to fill. It was checked when it was fitted, and later checks may be stricter.
    plan = resolve(manifest["pipeline"], parameters["learners"], parameters["params"], checked=False)
    for step in plan.learners:
        step.is_linear = _counted_as_linear(step.estimator)
    tree = tree | {"state_versions": [1] * len(tree["steps"])}
    return flatten_plan(plan), state | {"tree": tree, "encoding_version": 1, "learners_by_class": {}}


def _counted_as_linear(estimator: Any) -> bool:
    """The rule by which stages built the features that these models were trained on."""
    modules = [cls.__module__ for cls in type(estimator).__mro__]
    if any(module.startswith("sklearn.svm") for module in modules):
        return bool(getattr(estimator, "kernel", "linear") == "linear")
    return any(module.startswith("sklearn.linear_model") for module in modules) and hasattr(
        estimator, "fit_intercept"
    )
