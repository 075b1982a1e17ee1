"""What redcomp reads off a scikit-learn style estimator."""

import copy
import inspect
import sys
from collections.abc import Iterable, Mapping
from typing import Any


def taken_apart(model: Any) -> tuple[list[Any], Any]:
    """What transforms X, in order, and the estimator that then gets it. Pipelines may be nested."""
    from sklearn.pipeline import Pipeline

    fronts = []
    while isinstance(model, Pipeline):
        fronts += [model[:-1]] if len(model) > 1 else []
        model = model[-1]
    return fronts, model


def weight_arguments(estimator: Any) -> tuple[str, ...]:
    """The keywords through which `fit` takes weights; none if it does not."""
    from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        if not weight_arguments(estimator.steps[-1][1]):
            return ()
        steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
        return tuple(f"{name}__{keyword}" for name, step in steps for keyword in weight_arguments(step))
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return weight_arguments(estimator.estimator)
    if not has_fit_parameter(estimator, "sample_weight"):
        return ()
    # A calibrating wrapper accepts weights, and withholds them from an inner estimator that takes none.
    inner = getattr(estimator, "estimator", None)
    return ("sample_weight",) if inner is None or weight_arguments(inner) else ()


def parameters_named(estimator: Any, name: str) -> dict[str, Any]:
    """Every parameter of that name, nested estimators' included, by its `set_params` key."""
    return {key: value for key, value in estimator.get_params().items() if key.rpartition("__")[2] == name}


def parts_of_type(estimator: Any, module: str, *names: str) -> dict[str, Any]:
    """The estimator and those nested in it that are of these classes, by their prefix in `set_params`."""
    types = tuple(getattr(sys.modules.get(module), name, ()) for name in names)  # it imports nothing
    if not any(types):
        return {}
    parts = {"": estimator} | {f"{key}__": value for key, value in estimator.get_params().items()}
    return {prefix: part for prefix, part in parts.items() if isinstance(part, types)}


def parts_of_family(estimator: Any, paths: Iterable[str]) -> list[str]:
    """The same prefixes, for classes given by their dotted paths."""
    places = (path.rpartition(".") for path in dict.fromkeys(paths))
    return [prefix for module, _, name in places for prefix in parts_of_type(estimator, module, name)]


def shares_a_generator(estimator: Any) -> bool:
    """liblinear and libsvm each keep one random generator for the whole process."""
    logistic = parts_of_type(estimator, "sklearn.linear_model", "LogisticRegression", "LogisticRegressionCV")
    kernel = parts_of_type(estimator, "sklearn.svm", "SVC", "NuSVC")
    return (
        bool(parts_of_type(estimator, "sklearn.svm", "LinearSVC", "LinearSVR"))
        or any(part.solver == "liblinear" for part in logistic.values())
        or any(getattr(part, "probability", None) is True for part in kernel.values())
    )


def without_scorers(estimator: Any) -> Any:
    """Histogram boosting that stops by a score keeps a scorer and a bound method, which only `fit` uses.

    Both may refer back to the estimator, which no model file can hold. This gives a copy without them.
    """

    def scored(whole: Any) -> list[Any]:
        names = "HistGradientBoostingClassifier", "HistGradientBoostingRegressor"
        return [
            part
            for part in parts_of_type(whole, "sklearn.ensemble", *names).values()
            if part.scoring != "loss"
        ]

    if not scored(estimator):
        return estimator
    for part in scored(estimator := copy.deepcopy(estimator)):
        for name in vars(part).keys() - part.get_params().keys():
            value = getattr(part, name)
            if inspect.ismethod(value) or type(value).__module__.startswith("sklearn.metrics."):
                delattr(part, name)
    return estimator


def class_weight_tables(estimator: Any) -> dict[str, Mapping[Any, float]]:
    """The `class_weight` parameters that name classes."""
    found = parameters_named(estimator, "class_weight")
    return {key: value for key, value in found.items() if isinstance(value, Mapping)}


def input_tags(estimator: Any) -> Any:
    from sklearn.utils import get_tags

    return get_tags(estimator).input_tags
