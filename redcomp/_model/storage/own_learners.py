"""Keeps a learner from `learners=` as a class name and values, if a built-in learner has that class.

A model with fused leaves then holds no object of scikit-learn's.
"""

from collections.abc import Mapping
from typing import Any

from ..._plan.plan import Plan, same_value
from ..._plan.resolve import resolve


def describe_learners(plan: Plan, learners: Mapping[str, Any] | None) -> dict[str, dict[str, Any]]:
    described = {}
    for step in plan.learners:
        estimator: Any = (learners or {}).get(step.name)
        if type(estimator).__module__.startswith("sklearn.") and step.plugin != f"learners.{step.name}":
            defaults = type(estimator)().get_params()
            values = {k: v for k, v in estimator.get_params().items() if not same_value(v, defaults.get(k))}
            described[step.name] = {
                "kind": step.kind_name,
                "class": type(estimator).__name__,
                "values": values,
            }
    return described


def rebuild_learner(described: Mapping[str, Any]) -> Any:
    params = {f"{described['class']}__{name}": value for name, value in described["values"].items()}
    return (
        resolve(f"{described['kind']}({described['class']})", None, params, checked=False)
        .learners[0]
        .estimator
    )
