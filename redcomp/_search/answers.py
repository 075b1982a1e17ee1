"""A model's answers for a fold's test rows. They outlive the model, and can be scored in its place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._model.reduction import Reduction
from .._plan.plan import Plan
from ..plugin import Array, Kind, Prediction, State, Want
from ..plugin._prediction import widened
from ..plugin._rows import concatenate

WANTS: tuple[Want, ...] = ("scores", "probabilities", "labels")


@dataclass(frozen=True)
class Answers:
    """What the top of a stack said, before its kind decoded it."""

    given: Prediction
    encoding: State
    classes: Sequence[str]
    """The classes that the training rows had."""

    def decoded(self, kind: Kind, want: Want) -> Any:
        return kind.decode(getattr(self.given, kind.decoded_from(want)), want, self.encoding)

    def over(self, classes: Sequence[str]) -> Prediction | None:
        """As if the training rows had had these classes. None if the answers are not a class for each row."""
        if list(classes) == list(self.classes):
            return self.given
        position, labels = {name: place for place, name in enumerate(classes)}, self.given.labels
        is_class = isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype.kind == "i"
        if not is_class or not position.keys() >= set(self.classes):
            return None
        places = np.array([position[name] for name in self.classes])
        order = places.argsort()  # a kind may number the same classes otherwise in each fold

        def wide(want: Want) -> Array | None:
            values = getattr(self.given, want)
            return None if values is None else widened(values[:, order], places[order], len(classes), want)

        # A label beyond the classes, such as a pass, stays beyond them.
        return Prediction(np.append(places, len(classes))[labels], wide("scores"), wide("probabilities"))


class AnsweredModel(Reduction):
    """For a scikit-learn scorer: a model that gives these answers, whatever X it is shown."""

    @classmethod
    def of(cls, plan: Plan, kind: Kind, answers: Answers) -> "AnsweredModel":
        model = cls(str(plan))
        model.__dict__.update(kind.attributes(answers.encoding), _known=(plan, kind, answers))
        return model

    def _current_plan(self) -> Plan:
        plan: Plan = self._known[0]
        return plan

    def _answer(self, X: Any, want: Want, metadata: Mapping[str, Any]) -> Any:
        _, kind, answers = self._known
        return answers.decoded(kind, want)


def taken(prediction: Prediction, rows: Array | slice) -> Prediction:
    return Prediction(**{w: v[rows] for w in WANTS if (v := getattr(prediction, w)) is not None})


def joined(predictions: Sequence[Prediction]) -> Prediction:
    parts = {want: [getattr(each, want) for each in predictions] for want in WANTS}
    return Prediction(**{w: concatenate(p) for w, p in parts.items() if all(v is not None for v in p)})
