from dataclasses import dataclass
from typing import Any, ClassVar

from redcomp.plugin.kit.classification import Classification, classifier_tags


@dataclass(frozen=True)
class Multiclass(Classification):
    """One of several classes.

    `classes` declares those that the training rows may lack: they get a column in every output, and
    are never predicted. Inside the stack `y` and the labels are the numbers 0 to k-1.
    """

    name = "multiclass"
    contenders: ClassVar[tuple[str, ...]] = (
        "{ovr, ovo, ecoc, filter_tree} -> {logistic, svm(C=10)}",
        "ovo -> tree",
        "forest",
    )
    defaults: ClassVar[tuple[str, ...]] = ("ovr", "woa", "zero_one", "costing")

    @classmethod
    def solved_by(cls, estimator: Any) -> bool:
        tags = classifier_tags(estimator)
        return tags is not None and bool(tags.multi_class)
