from dataclasses import dataclass
from typing import Any, ClassVar

from redcomp.plugin import Array, Prediction, Problem, Survey
from redcomp.plugin.kit.classification import Classification, classifier_tags

from .._contenders import for_classes
from .._review import ClassReview
from .._slopes import class_losses


@dataclass(frozen=True)
class Multiclass(ClassReview, Classification):
    """One of several classes.

    `classes` declares those that the training rows may lack: they get a column in every output, and
    are never predicted. Inside the stack `y` and the labels are the numbers 0 to k-1.
    """

    name = "multiclass"
    defaults: ClassVar[tuple[str, ...]] = ("ovr", "woa", "zero_one", "costing")

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        return below - {"distances"}

    def contenders_for(self, survey: Survey) -> list[str]:
        return for_classes(survey, survey.n_classes)

    def search_losses(self, problem: Problem, answers: Prediction, metric: str) -> Array | None:
        return class_losses(problem, answers, metric)

    @classmethod
    def solved_by(cls, estimator: Any) -> bool:
        tags = classifier_tags(estimator)
        return tags is not None and bool(tags.multi_class)
