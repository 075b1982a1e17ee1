"""Runs a model's graph."""

import onnx
import onnxruntime

from redcomp import export


def in_runtime(model, path, **inputs):
    """As a user would have it: from the file, by ONNX Runtime alone."""
    export(model, path)
    onnx.checker.check_model(str(path), full_check=True)
    session = onnxruntime.InferenceSession(str(path))
    return dict(zip((each.name for each in session.get_outputs()), session.run(None, inputs), strict=True))
