"""Estimators that no learner reads, through skl2onnx."""

import copy
import math
import warnings
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from ..plugin import Array, NotExportableError, Traced
from ..plugin._traced import Op
from .running import run

_TRIAL_ROWS, _CLOSE = 50, 1e-5
_MOST_CELLS = 2**27
_TREES = ("TreeEnsembleClassifier", "TreeEnsembleRegressor")


def why_not_converted(estimator: Any) -> str | None:
    """Without skl2onnx, nothing is known."""
    if find_spec("skl2onnx") is None:
        return None
    from skl2onnx import get_model_alias

    is_predictor = hasattr(estimator, "predict") and hasattr(estimator, "get_params")
    inner = estimator.get_params().values() if is_predictor else ()
    for part in (estimator, *(each for each in inner if hasattr(each, "predict"))):
        try:
            get_model_alias(type(part))
        except RuntimeError:
            return f"skl2onnx has no converter for {type(part).__name__}"
    return None


def converted(estimator: Any, method: str, X: Traced, like: Any) -> Any:
    """The method's answer, shaped as `like` is. It is in doubles if ONNX Runtime can do that."""
    if find_spec("skl2onnx") is None:
        raise NotExportableError("it needs skl2onnx; pip install 'redcomp[onnx]'")
    if reason := why_not_converted(estimator):
        raise NotExportableError(reason)
    for dtype in (np.float64, np.float32):
        try:
            return _converted(estimator, method, X, dtype, like)
        except Exception as error:  # converters and the runtime raise all sorts
            reason = str(error).partition("\n")[0][:200].rstrip(".")
    raise NotExportableError(f"skl2onnx cannot convert {type(estimator).__name__}.{method}: {reason}")


def _converted(estimator: Any, method: str, X: Traced, dtype: Any, like: Any) -> Any:
    # skl2onnx needs tables of one width, though a label may never vary.
    if isinstance(vars(estimator).get("classes_"), list):
        estimator, width = copy.copy(estimator), max(map(len, estimator.classes_))
        estimator.classes_ = [np.resize(classes, width) for classes in estimator.classes_]
    rows = np.random.default_rng(0).normal(size=(_TRIAL_ROWS, X.shape[1])).astype(np.float32).astype(dtype)
    rows = np.abs(rows) if get_tags(estimator).input_tags.positive_only else rows
    with warnings.catch_warnings(action="ignore"):
        model, expected = _model(estimator, method, rows), getattr(estimator, method)(rows.astype(float))
    samples = list(run(model, {model.graph.input[0].name: rows}).values())
    output = 0 if method == "predict" else len(samples) - 1
    found, op = samples[output], Op("Model", [X.astype(dtype).op], {"model": model}, output=output)
    if isinstance(like, list):  # a table for each label
        found, expected = found.swapaxes(0, 1), np.stack(expected, axis=1)
        op = Op("Transpose", [op], {"perm": [1, 0, 2]})
    elif found.size == len(rows):  # as a row or a column
        found, op = found.ravel(), Op("Reshape", [op, np.array([-1])])
    values = X.holding(op, found.shape[1:], found.dtype)
    values = values.astype(float) if expected.dtype.kind == "f" else values
    # Some rows may be ties, and among neighbours all may be. The whole graph is checked later.
    least = 0 if any(node.op_type == "TopK" for node in model.graph.node) else 0.8
    # For two classes it gives two scores, and converters differ in which is scikit-learn's.
    for part in (1, 0) if expected.ndim == 1 and found.shape[1:] == (2,) else (slice(None),):
        cut = (..., part)
        if np.isclose(found[cut].reshape(expected.shape), expected, _CLOSE, _CLOSE).mean() >= least:
            _mark_thresholds(model, X)
            values = values[cut].reshape(len(X), *expected.shape[1:])
            if isinstance(like, list):
                return [values[:, label, : table.shape[1]] for label, table in enumerate(like)]
            return values
    raise ValueError("its graph answers otherwise than the estimator")


def _model(estimator: Any, method: str, rows: Array) -> Any:
    from skl2onnx import to_onnx

    from .proto import OPSET

    if kept := {name: value for name, value in vars(estimator).items() if sparse.issparse(value)}:
        if sum(math.prod(value.shape) for value in kept.values()) > _MOST_CELLS:
            raise ValueError("its sparse matrices are too large to hold in full")
        estimator = copy.copy(estimator)  # converters take only dense ones
        vars(estimator).update({name: value.toarray() for name, value in kept.items()})
    options = {"zipmap": False} if is_classifier(estimator) else {}
    if method == "decision_function" and hasattr(estimator, "predict_proba"):
        options["raw_scores"] = True
    if method == "score_samples":
        options[method] = True
    model = to_onnx(
        estimator, rows, "leaf", target_opset={"": OPSET, "ai.onnx.ml": 3}, options=options or None
    )
    if others := {node.domain for node in model.graph.node} - {"", "ai.onnx.ml"}:
        raise ValueError(f"it needs operators of {min(others)}, which are not standard")
    if rows.dtype == np.float64 and any(node.op_type in _TREES for node in model.graph.node):
        raise ValueError("scikit-learn's trees see X in single precision")
    if str(getattr(estimator, "weights", None)) == "distance":
        _mend_weights(model.graph, rows.dtype)
    return model


def _mend_weights(graph: Any, dtype: Any) -> None:
    """skl2onnx 1.20 weighs neighbours by 1 / max(-distance, 1e-6), which makes them all equal."""
    from onnx import helper, numpy_helper

    inverted = {node.input[0] for node in graph.node if node.op_type == "Reciprocal"}
    for place, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Max" and node.output[0] in inverted:
            size, floor = f"{node.output[0]}_size", f"{node.output[0]}_floor"
            absolute = helper.make_node("Abs", node.input[:1], [size])
            node.input[:] = size, floor
            graph.node.insert(place, absolute)
            graph.initializer.append(numpy_helper.from_array(np.array(1e-30, dtype), floor))


def _mark_thresholds(model: Any, X: Traced) -> None:
    for node in model.graph.node:
        if node.op_type in _TREES and node.input[0] == model.graph.input[0].name:
            given = {each.name: each for each in node.attribute}
            X.mark(np.array(given["nodes_featureids"].ints), np.array(given["nodes_values"].floats))
