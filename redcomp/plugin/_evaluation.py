"""The part of a kind that judges a fitted model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

from ._picture import Picture
from ._prediction import Prediction
from ._problem import Problem
from ._search import Survey
from ._types import Array, State, Want


class Evaluation:
    """Metrics, folds, a picture and what `compare` tries. `metrics` has no default."""

    name: ClassVar[str]

    losses: ClassVar[tuple[str, ...]] = ()
    """The metrics for which lower is better."""

    standard_errors: ClassVar[tuple[str, ...]] = ("standard_error",)
    """The metrics that are pooled over folds as the standard errors of a mean."""

    interval_ends: ClassVar[Mapping[str, str]] = {}
    """The metrics that are ends of a confidence interval, each with the metric that it is for.

    Over folds, their distances from that are pooled as standard errors are.
    """

    contenders: ClassVar[tuple[str, ...]] = ()
    """The patterns, from the step after this kind on, that `compare` tries for the kind alone."""

    def metrics(
        self,
        y: Any,
        predicted: Prediction,
        encoding: State,
        weight: Array | None,
        metadata: Mapping[str, Any],
    ) -> dict[str, float]:
        """Score decoded predictions, of which only the labels are sure to be there.

        The first metric is the estimator's `score`, negated if it is in `losses`. One that is not defined
        for these rows is NaN.
        """
        raise NotImplementedError(f"the kind {self.name} defines no metrics")

    def contenders_for(self, survey: Survey) -> Sequence[str]:
        """`contenders`, chosen for the data. Put first those that promise most for their cost."""
        return self.contenders

    def search_losses(self, problem: Problem, answers: Prediction, metric: str) -> Array | None:
        """Each held-out row's loss, by which a search tunes and tells a gain from noise.

        It stands in for the metric and may be smoother, as the Brier score is for accuracy. `answers` are
        the stack's own, not decoded. With None the search has only each fold's metric to go by.
        """
        return None

    def conventions(self, y: Any) -> dict[str, Any]:
        """What every result on the user's `y` must state, such as `{"positive_class": "bad"}`."""
        return {}

    def folds(
        self, y: Any, metadata: Mapping[str, Any], n_folds: int, seed: int
    ) -> Iterable[tuple[Array, Array]]:
        """Training and test rows for cross-validation."""
        from sklearn.model_selection import KFold

        return list(KFold(n_folds, shuffle=True, random_state=seed).split(y))

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        """What a report shows of test rows: their problem, the user's `y`, and the stack's own answers."""
        return None

    def review(
        self,
        y: Any,
        predicted: Prediction,
        encoding: State,
        weight: Array | None,
        metadata: Mapping[str, Any],
    ) -> Iterable[str | Picture]:
        """Sentences and further pictures for `evaluate --report`, from what `metrics` is given."""
        return ()
