from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from redcomp.plugin import (
    Array,
    Picture,
    Prediction,
    Problem,
    State,
    Survey,
    Want,
    as_array,
    is_linear,
)
from redcomp.plugin.kit import pictures
from redcomp.plugin.kit.classification import classifier_tags
from redcomp.plugin.kit.labels import (
    as_labels,
    class_names,
    codes,
    with_late_classes,
)
from redcomp.plugin.kit.scores import constant_yes_no, to_distances

from .._contenders import LOGISTIC, boosted, forests, neighbours, network, svm
from .._review import review_classes
from .._shared import Metadata, ratio
from .._slopes import class_losses
from ._cutoffs import areas, review_cutoff
from ._two_classes import TwoClasses, yes_no_losses


@dataclass(frozen=True)
class Binary(TwoClasses):
    """Two classes.

    Precision, recall and their kin are those of the class `positive`, by default the second. Inside the
    stack `y` and the labels are booleans, true for the second class.
    """

    positive: Any = None

    name = "binary"
    defaults: ClassVar[tuple[str, ...]] = ("costing",)

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        classes = self._classes(y)
        return {"classes": classes, "trained": np.arange(len(classes))}

    def stream_encoding(self, encoding: State | None, y: Any, metadata: Metadata) -> State:
        if encoding is None:
            return self.learn_encoding(y, None)
        known = encoding["classes"]
        if (classes := with_late_classes(known, as_labels(y))) is known:
            return encoding
        # The class that came first stays "no", even if it sorts second.
        trained = np.array([0, 1] if classes[0] == known[0] else [1, 0])
        return encoding | self.learn_encoding(classes, None) | {"trained": trained}

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Metadata) -> Problem:
        classes = encoding["classes"][encoding["trained"]]
        return problem.derive(y=codes(as_labels(y), classes) == 1, classes=class_names(classes))

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        if self._positive(np.unique(y)) == 0:
            return pictures.roc(~problem.y, -ask("scores"), problem.classes[0])
        return pictures.roc(problem.y, ask("scores"), problem.classes[-1])

    def contenders_for(self, survey: Survey) -> list[str]:
        lines = [LOGISTIC, boosted(survey), svm(survey), *forests(survey, 2)]
        if survey.is_sparse:
            return [*lines, "linear_svm(C=0.3)"]
        return [*lines, boosted(survey, is_random=True), network(survey), *neighbours(survey)]

    def search_losses(self, problem: Problem, answers: Prediction, metric: str) -> Array | None:
        return class_losses(problem, answers, metric)

    def metrics(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> dict[str, float]:
        results = super().metrics(y, predicted, encoding, weight, metadata)
        truth, answers = self._for_positive(y, predicted, encoding, metadata)
        weight = np.ones(len(truth)) if weight is None else weight
        hits, said, actual = weight @ (truth & answers.labels), weight @ answers.labels, weight @ truth
        for name, total in {"precision": said, "recall": actual, "f1": (said + actual) / 2}.items():
            results[name] = float(ratio(hits, total))
        if answers.scores is not None and 0 < truth.sum() < len(truth):
            results |= areas(truth, answers.scores, weight)
        return results

    def review(
        self, y: Any, predicted: Prediction, encoding: State, weight: Array | None, metadata: Metadata
    ) -> Iterator[str | Picture]:
        classes, positive = encoding["classes"], self._positive(encoding["classes"])
        yield from review_classes(y, predicted, classes, weight, positive)
        if (codes(as_labels(y), classes) < 0).any():
            yield "Some rows are of neither class, so cut-offs are not compared."
        elif len(classes) == 2:
            truth, answers = self._for_positive(y, predicted, encoding, metadata)
            costs = np.broadcast_to(self._mistakes(encoding, metadata), (len(truth), 2))
            weight = np.ones(len(truth)) if weight is None else weight
            name = class_names(classes)[positive]
            yield from review_cutoff(truth, answers, costs[:, [1 - positive, positive]], weight, name)
            if answers.scores is not None and (roc := pictures.roc(truth, answers.scores, name)):
                yield roc

    def _too_many(self, n_classes: int) -> str:
        return (
            f"Only binary classification is supported by a pipeline that starts with {self.name}, "
            f"but y has {n_classes} classes; start it with multiclass"
        )

    def _mistakes(self, encoding: State, metadata: Metadata) -> Any:
        """What a mistake costs on each of the sorted classes, for all rows or for each."""
        return 1.0

    def _for_positive(
        self, y: Any, predicted: Prediction, encoding: State, metadata: Metadata
    ) -> tuple[Array, Prediction]:
        """Whether each row is positive, and the answers to that question."""
        classes, positive = encoding["classes"], self._positive(encoding["classes"])
        truth, said = (codes(labels, classes) == positive for labels in (as_labels(y), predicted.labels))
        answers = Prediction(said)
        if predicted.scores is not None:
            answers.scores = predicted.scores if positive else -predicted.scores
        if predicted.probabilities is not None and len(classes) == 2:
            answers.probabilities = predicted.probabilities[:, positive]
            if np.ndim(self._mistakes(encoding, metadata)) == 2:  # such scores rank by costs as well
                answers.scores = answers.probabilities
        return truth, answers

    def adopt(self, problem: Problem) -> None:
        if problem.y.dtype.kind != "b":
            problem.y = problem.y > 0
        if len(problem.classes) != 2:
            problem.classes = ("no", "yes")

    def is_settled(self, problem: Problem) -> bool:
        return np.count_nonzero(problem.y) in (0, problem.n_rows)

    def constant(self, problem: Problem) -> Prediction:
        importance = problem.importance
        yes, no = importance[problem.y].sum(), importance[~problem.y].sum()
        return constant_yes_no(yes / (yes + no) if yes + no else 0.5)

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        return yes_no_losses(problem.y, prediction)

    def estimator_offers(self, estimator: Any) -> frozenset[str]:
        return super().estimator_offers(estimator) | ({"distances"} if is_linear(estimator) else set())

    @classmethod
    def solved_by(cls, estimator: Any) -> bool:
        return classifier_tags(estimator) is not None

    def ask_estimator(self, estimator: Any, X: Any, want: Want, n_classes: int) -> Array:
        if want == "distances":
            w = estimator.coef_.data if sparse.issparse(estimator.coef_) else estimator.coef_
            return to_distances(np.ravel(estimator.decision_function(X)), np.linalg.norm(w))
        if want == "scores" and hasattr(estimator, "decision_function"):
            return np.ravel(estimator.decision_function(X))
        if want != "labels" and hasattr(estimator, "predict_proba"):
            yes: Array = as_array(estimator.predict_proba(X))[:, 1]
            return yes - 0.5 if want == "scores" else yes
        labels: Array = np.ravel(estimator.predict(X)) == 1
        return labels if want == "labels" else labels - 0.5
