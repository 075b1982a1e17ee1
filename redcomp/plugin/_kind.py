"""The base class of problem kinds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ._features import Features
from ._formula import Number
from ._guarantee import Guarantee
from ._picture import Picture
from ._prediction import Prediction
from ._types import Array, State, Want

if TYPE_CHECKING:
    from ._prediction import Predictions
    from ._problem import Problem

    Ask = Callable[[Problem, Want], Array]


class Kind:
    """A type of learning problem: its targets, predictions and metrics.

    A subclass is a frozen dataclass whose fields, all with defaults, are its parameters. The methods
    here treat targets as plain numbers; override those that differ. `metrics` is the one without a default.
    """

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()

    defaults: ClassVar[tuple[str, ...]] = ()
    """The stages that may fill a gap leaving this kind, best first."""

    default_learner: ClassVar[str]
    """The learner of a pipeline that ends in this kind and names none."""

    contenders: ClassVar[tuple[str, ...]] = ()
    """The patterns, from the step after this kind on, that `compare` tries for the kind alone."""

    metadata: ClassVar[tuple[str, ...]] = ()
    """The per-row arrays that `fit` and `score` take by keyword, besides `sample_weight`."""

    predict_metadata: ClassVar[tuple[str, ...]] = ()
    """Those of them that `predict` takes too."""

    nominal_metadata: ClassVar[tuple[str, ...]] = ()
    """Those of them that are names, not amounts, and so are read from files as typed."""

    supervised: ClassVar[bool] = True
    """False if `fit` takes no targets, which then serve only to score."""

    allows_empty_targets: ClassVar[bool] = False
    """True if an empty target cell in a file can mean something, so that `read_targets` is given it."""

    losses: ClassVar[tuple[str, ...]] = ()
    """The metrics for which lower is better."""

    fixed_classes: ClassVar[int | None] = None
    """The number of classes, if all of its problems have the same."""

    @property
    def carries(self) -> tuple[str, ...]:
        """What its problems carry: "costs" or "class_costs"."""
        return ()

    # Between the user and the top of the stack.

    def learn_encoding(self, y: Any, weight: Array | None) -> State:
        """Check the user's targets and note what `encode` and `decode` need."""
        return {}

    def view(self, X: Any, metadata: Mapping[str, Any]) -> Features:
        """The features as the stack sees them, with their groups, for training and prediction alike."""
        return Features(X)

    def encode(self, problem: Problem, y: Any, encoding: State, metadata: Mapping[str, Any]) -> Problem:
        """Derive the top problem from one that has only features and weights."""
        return problem.derive(y=np.asarray(y, dtype=np.float64))

    def calibrate(self, problem: Problem, encoding: State, fit: Callable[[Problem], Ask]) -> None:
        """After the fit, add to `encoding` what `decode` must learn from the stack's own answers.

        `fit` trains a scratch copy of the stack on part of the problem, and gives a function to ask it.
        """

    def decoded_from(self, want: Want) -> Want:
        """Which of the stack's answers `decode` is given when the user wants this one."""
        return want

    def decode(self, values: Any, want: Want, encoding: State) -> Any:
        """Turn the stack's answers into the user's terms."""
        return values

    def offers(self, below: frozenset[str]) -> frozenset[str]:
        """Which of the stack's answers make sense to the user."""
        return below

    def attributes(self, encoding: State) -> dict[str, Any]:
        """The fitted attributes of the estimator, such as `classes_`."""
        return {}

    def update_tags(self, tags: Any) -> None:
        """Set scikit-learn's estimator tags."""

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
        for these rows is NaN, and one named `standard_error` is pooled over folds as such.
        """
        raise NotImplementedError(f"the kind {self.name} defines no metrics")

    def picture(self, problem: Problem, y: Any, ask: Callable[[Want], Array]) -> Picture | None:
        """What a report shows of test rows: their problem, the user's `y`, and the stack's own answers."""
        return None

    def declare(self, y: Any) -> dict[str, Any]:
        """Parameters that make models fitted on parts of `y` give outputs of one shape."""
        return {}

    def folds(
        self, y: Any, metadata: Mapping[str, Any], n_folds: int, seed: int
    ) -> Iterable[tuple[Array, Array]]:
        """Training and test rows for cross-validation."""
        from sklearn.model_selection import KFold

        return list(KFold(n_folds, shuffle=True, random_state=seed).split(y))

    def training_rows(self, y: Any) -> Array | None:
        """A mask of the rows of a file that may be trained on, if its targets rule some out."""
        return None

    def read_targets(self, columns: Any) -> Any:
        """Turn a file's target columns, a pandas frame of text as typed, into what `fit` takes."""
        return columns.astype(float).squeeze(axis="columns").to_numpy()

    # Inside the stack.

    def adopt(self, problem: Problem) -> None:
        """Bring the `y` and `classes` of a problem that a stage handed down into this kind's form."""

    def complete(self, prediction: Prediction, want: Want, n_classes: int) -> None:
        """Fill in the labels, and `want`, from what a stage gave."""

    def is_settled(self, problem: Problem) -> bool:
        """Whether the targets leave nothing to learn."""
        return bool((problem.y == problem.y[0]).all())

    def constant(self, problem: Problem) -> Prediction:
        """The best answer that ignores the features, as a prediction for one row. There may be no rows."""
        importance = problem.importance
        mean = importance @ problem.y / importance.sum() if importance.any() else 0.0
        return Prediction(labels=np.array([mean]))

    def combine(self, predictions: Predictions, want: Want, n_classes: int) -> Prediction:
        """The joint answer of several models of the same problem."""
        return Prediction(**{want: predictions.get(want).mean(axis=1)})

    # For guarantees, audits and `redcomp.testing`.

    @property
    def loss_name(self) -> str:
        """The loss that guarantees are about."""
        return "squared error"

    @property
    def facts(self) -> Mapping[str, Any]:
        """What its parameters tell the `guarantee` hook of the first stage."""
        return {}

    def row_losses(self, problem: Problem, prediction: Prediction) -> Array:
        """Each row's loss per unit of mass: that of the labels or, without labels, of the probabilities."""
        losses: Array = (prediction.labels - problem.y) ** 2
        return losses

    def row_masses(self, problem: Problem) -> Array:
        return problem.importance

    def unseen(self, y: Any, encoding: State) -> Array | None:
        """A mask of the user's test rows whose answer the stack cannot give. Each has loss 1."""
        return None

    def combined_guarantee(self, n_models: Number, k: Number) -> Guarantee:
        """What `combine` guarantees. For a mean and a convex loss, the models' mean loss is a bound."""
        return Guarantee.linear(1, consistent=True, mass=n_models, models=n_models)

    def sample(self, rng: np.random.Generator, n_rows: int, k: int) -> tuple[Any, dict[str, Any]]:
        """Random targets and metadata as a user would give them, with `k` classes if the kind has classes."""
        return rng.random(n_rows), {}

    # Between the bottom of the stack and a scikit-learn style estimator.

    @classmethod
    def solved_by(cls, estimator: Any) -> bool:
        """Whether an estimator, named by its class or passed as an object, solves this kind directly."""
        return False

    def estimator_offers(self, estimator: Any) -> frozenset[str]:
        """What such an estimator can answer with. A ValueError refuses its parameters."""
        return frozenset({"labels"})

    def translate_class_weight(self, class_weight: Mapping[Any, float], encoding: State) -> dict[Any, float]:
        """Rewrite a `class_weight` over the user's classes for the targets that the estimator will see."""
        raise ValueError(f"class_weight has no meaning for {self.name}")

    def estimator_targets(self, y: Any) -> Any:
        """A problem's `y` in the form that such an estimator takes."""
        return y

    def ask_estimator(self, estimator: Any, X: Any, want: Want, n_classes: int) -> Array:
        """Such an estimator's answers, in the form that stages expect."""
        return np.asarray(estimator.predict(X))
