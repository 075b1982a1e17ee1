"""Kernel machines."""

from collections.abc import Mapping
from typing import Any

from redcomp.plugin import Batch, Block, Kind, Learner, Range, State, Survey, Traced

from .._contenders import short
from ._graphs import why_no_kernel


class Svm(Learner):
    """A support vector machine with a kernel, by default the radial one."""

    name, cost_power = "svm", 2.2
    also_traces = ("sklearn.svm.NuSVC", "sklearn.svm.NuSVR")
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.svm.SVC") | {
        "regression": "sklearn.svm.SVR",
        "oneclass": "sklearn.svm.OneClassSVM",
    }

    def translate(self, estimator: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """scikit-learn 1.11 drops the classifier's `probability`, and has no parameter in its place."""
        known = estimator.get_params()
        if "probability" not in arguments or "probability" in known or "break_ties" not in known:
            return {}
        if arguments["probability"]:
            raise ValueError("takes no probability=true with this scikit-learn; write 'calibrate -> svm'")
        return {"probability": False}

    def fit_batch(self, batch: Batch) -> Block | None:
        from ._kernel.fit import fit_kernel

        return fit_kernel(batch) if batch.kind.name in ("binary", "regression") else None

    def trace_estimator(self, estimator: Any, method: str, X: Traced) -> Any:
        from ._kernel.single import answer_of

        return answer_of(estimator, method, X)

    def why_not_exported(self, estimator: Any, kind: Kind) -> str | None:
        return why_no_kernel(estimator.kernel)

    def block_from(self, state: State) -> Block:
        from ._kernel.block import KernelBlock

        return KernelBlock.from_state(state)

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        widths = {"gamma": Range(short(0.01 / survey.spread), short(30 / survey.spread))}
        if kind.name == "oneclass":
            return widths | {"nu": Range(0.02, 0.8)}
        if kind.name != "regression":
            return widths | {"C": Range(0.1, 500.0)}
        unit = survey.target_spread
        return widths | {
            "C": Range(short(unit / 10), short(100 * unit)),
            "epsilon": Range(short(unit / 100), short(unit / 2)),
        }
