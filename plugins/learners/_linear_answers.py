"""From w·x + b to answers, however the weights were learned."""

from typing import Any

from scipy import special

from redcomp.plugin import Array, Block, Prediction, Want
from redcomp.plugin.kit.scores import to_distances


class LinearAnswers(Block):
    """Classifiers answer yes above 0, and their probabilities are logistic."""

    is_classifier: bool

    def _norms(self, which: Any) -> Array:
        """‖w‖ of each of these leaves."""
        raise NotImplementedError

    def _prediction(self, outputs: Array, which: Any, want: Want) -> Prediction:
        if not self.is_classifier:
            return Prediction(labels=outputs)
        if want == "distances":
            return Prediction(distances=to_distances(outputs, self._norms(which)))
        if want == "probabilities":
            return Prediction(probabilities=special.expit(outputs))
        return Prediction(labels=outputs > 0, scores=outputs)
