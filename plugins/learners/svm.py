"""Kernel machines."""

from redcomp.plugin import Batch, Block, Learner, State


class Svm(Learner):
    """A support vector machine with a kernel, by default the radial one."""

    name = "svm"
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.svm.SVC") | {
        "regression": "sklearn.svm.SVR",
        "oneclass": "sklearn.svm.OneClassSVM",
    }

    def fit_batch(self, batch: Batch) -> Block | None:
        from ._kernel.fit import fit_kernel

        return fit_kernel(batch) if batch.kind.name in ("binary", "regression") else None

    def block_from(self, state: State) -> Block:
        from ._kernel.block import KernelBlock

        return KernelBlock.from_state(state)
