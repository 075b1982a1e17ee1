"""The migration from format 1, which kept the text of a plan where format 2 keeps its steps."""

from typing import Any

import numpy as np

from ..._plan.resolve import resolve
from ..._tables.preparation.categories import Categories
from ..._tables.preparation.scaling import Scaling
from ..._tables.preparation.text import Text
from ..._tables.preparation.whole import Preparation
from ..._tables.schema import Schema
from ...plugin import State
from .steps import flatten_plan


def migrate(manifest: dict[str, Any], state: dict[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The steps and the state of format 2."""
    parameters, tree = state["parameters"], state["tree"]
    # Canonical text has no gap to fill. It was checked when it was fitted, and later checks may be stricter.
    plan = resolve(manifest["pipeline"], parameters["learners"], parameters["params"], checked=False)
    for step in plan.learners:
        step.is_linear = _counted_as_linear(step.estimator)
    tree = tree | {"state_versions": [1] * len(tree["steps"])}
    state = state | {"tree": tree, "encoding_version": 1, "learners_by_class": {}, "preparation": None}
    if "preparation" in state["extras"]:
        preparation = _preparation(**state["extras"])
        names = np.array(preparation.schema.features, dtype=object)
        state["inputs"] = {"feature_names_in_": names, "n_features_in_": len(names)}
        state |= {"preparation": preparation.to_state(), "parameters": parameters | {"prepare": True}}
    return flatten_plan(plan), state


def _preparation(
    preparation: State, targets: list[str], metadata_columns: dict[str, str], spellings: Any = ()
) -> Preparation:
    """It had one view, no clipping, no marks for gaps and no calendar, and its texts had only words."""
    stored, fill = preparation["schema"], preparation["fill"]
    fields = {key: value.tolist() for key, value in stored.items() if isinstance(value, np.ndarray)}
    fields |= {
        key: dict(zip(value["columns"].tolist(), value["values"].tolist(), strict=True))
        for key, value in stored.items()
        if isinstance(value, dict)
    }
    schema = Schema(
        **fields,
        is_sparse=stored["is_sparse"],
        targets=targets,
        roles=metadata_columns,
        spellings=dict(spellings),
        is_format_1=True,
    )
    schema.order.extend(schema.features)  # the file's own was not kept
    far = np.full(len(fill), np.inf)
    scaling = Scaling(fill, preparation["centre"], preparation["factor"], -far, far, np.zeros(0, np.intp))
    levels = zip(schema.categories, preparation["levels"], strict=True)
    categories = [Categories(name, own, np.arange(len(own))) for name, own in levels]
    texts = [Text(name, {}, {}) for name in schema.texts]
    for text, vocabulary in zip(texts, preparation["vocabularies"], strict=True):
        if len(vocabulary["terms"]):
            text.terms["words"], text.idf["words"] = vocabulary["terms"], vocabulary["idf"]
    return Preparation(schema, scaling, categories, texts, [], [], preparation["is_sparse"])


def _counted_as_linear(estimator: Any) -> bool:
    """The rule by which stages built the features that these models were trained on."""
    modules = [cls.__module__ for cls in type(estimator).__mro__]
    if any(module.startswith("sklearn.svm") for module in modules):
        return bool(getattr(estimator, "kernel", "linear") == "linear")
    is_linear_model = any(module.startswith("sklearn.linear_model") for module in modules)
    return is_linear_model and hasattr(estimator, "fit_intercept")
