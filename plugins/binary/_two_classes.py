"""What the kinds that answer yes or no have in common."""

from typing import Any

import numpy as np

from redcomp.plugin import Array, Prediction, Predictions, State, Want
from redcomp.plugin.kit.classification import Classification, tag_as_classifier
from redcomp.plugin.kit.labels import as_labels, cast_like, codes, find_classes, renumbering_hint
from redcomp.plugin.kit.scores import complete_yes_no, majority


class TwoClasses(Classification):
    """A subclass has the parameter `positive`. `encoding["trained"]` holds the places of no and of yes."""

    positive: Any
    fixed_classes = 2

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        classes, trained = encoding["classes"], encoding["trained"]
        if want == "labels":
            return classes[trained].take(values.astype(np.intp), mode="clip")
        if want == "scores":
            return -values if trained[0] else values
        if len(classes) < 2:
            return np.ones((len(values), 1))
        return np.column_stack([values, 1 - values] if trained[0] else [1 - values, values])

    def update_tags(self, tags: Any) -> None:
        tag_as_classifier(tags, multi_class=False)

    def complete(self, prediction: Prediction, want: Want, n_classes: int) -> None:
        complete_yes_no(prediction, want)

    def combine(self, predictions: Predictions, want: Want, n_classes: int) -> Prediction:
        return majority(predictions, want)

    def conventions(self, y: Any) -> dict[str, Any]:
        classes = self._classes(y)
        return {"positive_class": classes.tolist()[self._positive(classes)]} if len(classes) == 2 else {}

    def _classes(self, y: Any) -> Array:
        classes = find_classes(as_labels(y), self.classes)
        if len(classes) > 2:
            raise ValueError(self._too_many(len(classes)))
        if self._positive(classes) < 0 and len(classes) == 2:
            hint = renumbering_hint(classes, [self.positive])
            raise ValueError(
                f"positive={self.positive!r} is not one of the classes, {classes.tolist()}{hint}"
            )
        return classes

    def _positive(self, classes: Array) -> int:
        return 1 if self.positive is None else int(codes(cast_like([self.positive], classes), classes)[0])

    def _too_many(self, n_classes: int) -> str:
        raise NotImplementedError


def yes_no_losses(y: Array, prediction: Prediction) -> Array:
    """Whether each label is wrong or, without labels, the Brier loss."""
    if prediction.labels is None:
        return np.asarray((prediction.probabilities - y) ** 2)
    return np.asarray(prediction.labels != y)
