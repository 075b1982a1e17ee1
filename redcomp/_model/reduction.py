"""`Reduction`: a pipeline as a scikit-learn estimator."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._engine.fitting import fit_stack
from .._engine.inspecting import named_estimators
from .._plan.plan import Plan
from .._plan.resolve import resolve
from .._plan.streaming import check_streams
from .._present.plan import ExplainedPlan
from ..plugin import Array, Want
from ..plugin._features import count_rows
from .checking import NEEDS_Y, CheckingEstimator
from .choosing import choose, choose_blindly
from .frames import hashing_in
from .going_on import OnlyIf, check_classes, check_goes_on, without_parameters
from .inputs import Rows, checked_metadata, warn_of_unread
from .lazy import answer_groups_lazily, answer_lazily, computed, is_lazy
from .learning import begin, learn
from .stack import FittedStack


def _offers(want: str) -> Callable[[Reduction], bool]:
    def check(model: Reduction) -> bool:
        plan = model._current_plan()
        if plan is not None and want not in plan.offers:
            raise AttributeError(f"the pipeline '{plan}' gives no {want}")
        return True

    return check


def _streams(model: Reduction) -> None:
    if vars(model).get("_goes_on_"):
        return
    if model.__sklearn_is_fitted__():
        check_goes_on(model.stack_.plan, *model._settings_[1:])
        model._goes_on_ = True
    elif plan := model._unfitted_plan():
        check_streams(plan)


class _CannotBeShownError(ValueError, AttributeError):
    """A loaded model's leaves may need another library. `dir` and a notebook's display then skip them."""


class Reduction(CheckingEstimator):
    """A stack of reductions over a learner, written as a pipeline string.

    Parameters
    ----------
    pipeline : str
        Steps joined by `->`. Its first kind decides what `fit` takes and what `predict` gives.
    learners : dict of str to estimator, optional
        Your own estimators, under the names that the pipeline uses. They are cloned, never fitted.
    params : dict, optional
        `step__name` values that override the text's. `set_params` keeps them here.
    n_jobs : int, optional
        How many leaves to fit at once, through joblib. It changes no result.
    random_state : int or RandomState, optional
        Seeds every stage, and every learner that has no seed of its own.
    fuse : bool, default True
        Let the learner fit and ask many leaves as one, where it can.
    verbose : bool, default False
        Show a progress bar on standard error during long fits.
    prepare : bool or dict, default False
        Take a pandas or Polars frame as it is, and prepare its columns for each learner as the command line
        does. A dict also names columns under "categorical", "text", "id" and "drop". For `partial_fit`,
        which hashes categories and words, it may hold "bits" and "interactions" too.

    Attributes
    ----------
    plan_ : Plan
        The complete pipeline that was fitted.
    stack_ : FittedStack
        All that was learned, which is what prediction, `audit` and `save` use. Its members are not public.
    classes_ : ndarray
        The sorted classes, for the kinds that have them.
    estimators_ : list of estimators
        The fitted leaves. Each read builds the fused ones anew; changing those changes no prediction.
    named_estimators_ : dict of str to estimator
        The same, under the names of their sub-problems.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = Reduction("ovo -> svm(C=10)").fit(X, y)
    >>> print(model.plan_)
    multiclass -> ovo -> binary(svm(C=10))
    >>> round(model.score(X, y), 2)
    0.99
    """

    __module__ = "redcomp"

    def __init__(
        self,
        pipeline: str,
        *,
        learners: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        fuse: bool = True,
        verbose: bool = False,
        prepare: bool | Mapping[str, Any] = False,
    ) -> None:
        self.pipeline = pipeline
        self.learners = learners
        self.params = params
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.fuse = fuse
        self.verbose = verbose
        self.prepare = prepare

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **metadata: Any) -> Self:
        """Fit the stack.

        `metadata` holds the first kind's per-row arrays, such as `cost=`, and may also set that kind's
        parameters, such as `classes=`. A weight of 2 counts a row twice. X may be a Dask array or frame that
        is larger than memory; answers for one are lazy.
        """
        self._forget()
        try:
            self._fit(X, y, sample_weight, metadata)
        except BaseException:
            self._forget()
            raise
        return self

    @functools.partial(OnlyIf, _streams)
    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None, **metadata: Any
    ) -> Self:
        """Go on learning with these rows, in their order. It may follow `fit` or `load` too.

        Only a pipeline whose every step can learn from a stream has it. `classes` lists all that will come,
        which some stages must know from the start. A batch that is refused leaves the model as it was.
        """
        X, is_first = computed(X), not self.__sklearn_is_fitted__()
        try:
            self._partial_fit(X, y, classes, sample_weight, metadata)
        except BaseException:
            if is_first:
                self._forget()
            raise
        return self

    @available_if(_offers("choices"))  # type: ignore[untyped-decorator]
    def choose(self, X: Any, random_state: Any = None) -> tuple[Array, Array]:
        """Explore: an action for each row, drawn by `predict_proba`, and the chance that it had.

        Each call draws anew, from the model's own seed unless given another. Before any rows are learned,
        the actions that the pipeline declares are equally likely.
        """
        rng = None if random_state is None else np.random.default_rng(random_state)
        if self.__sklearn_is_fitted__():
            return choose(self.stack_, self._batch(computed(X), {}, ())[0], rng, self.n_jobs)
        if rng is None:
            rng = self._first_draws = vars(self).get("_first_draws") or np.random.default_rng(self._seed())
        return choose_blindly(resolve(self.pipeline, self.learners, self.params), count_rows(X), rng)

    def predict(self, X: Any, **metadata: Any) -> Any:
        """Answers in the form of the first kind's targets. `metadata` is for kinds that take `groups=`."""
        return self._answer(X, "labels", metadata)

    @available_if(_offers("scores"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any, **metadata: Any) -> Any:
        """A score for each class in `classes_`; with two classes, one score, positive for the second."""
        return self._answer(X, "scores", metadata)

    @available_if(_offers("probabilities"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, **metadata: Any) -> Any:
        """A probability for each class in `classes_`."""
        return self._answer(X, "probabilities", metadata)

    @available_if(is_outlier_detector)  # type: ignore[untyped-decorator]
    def score_samples(self, X: Any) -> Any:
        """How normal each row is. `decision_function` is this less `offset_`."""
        return self.decision_function(X) + self.offset_

    @available_if(is_outlier_detector)  # type: ignore[untyped-decorator]
    def fit_predict(self, X: Any, y: Any = None, **metadata: Any) -> Any:
        """Fit, then judge the training rows. A model may reject fewer of its own rows than of fresh ones."""
        return self.fit(X, y, **metadata).predict(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **metadata: Any) -> float:
        """The first kind's main metric, such as accuracy. A loss is negated, so higher is always better."""
        rows = self._test_rows(X, y, sample_weight, metadata)
        with self._names_checked(rows.X):
            name, value = next(iter(self.stack_.metrics(rows, (), self.n_jobs).items()))
        return -value if name in self.stack_.plan.kind.losses else value

    @property
    def plan_(self) -> ExplainedPlan:
        check_is_fitted(self)
        return ExplainedPlan(self.stack_.plan.top)

    @property
    def named_estimators_(self) -> dict[str, Any]:
        plan: Plan = self.plan_
        try:
            if plan.learners[0].estimator is None:  # a loaded model has none to shape its fused leaves by
                plan = resolve(str(plan), *self._settings_[1:], checked=False)
            return named_estimators(self.stack_.root, {step.id: step.estimator for step in plan.learners})
        except ValueError as error:
            raise _CannotBeShownError(str(error)) from error

    @property
    def estimators_(self) -> list[Any]:
        return list(self.named_estimators_.values())

    def __getattr__(self, name: str) -> Any:
        """The first kind's further `methods`."""
        is_own = "_" in (name[:1], name[-1:]) or hasattr(type(self), name) or "params" not in vars(self)
        plan = None if is_own else self._current_plan()
        if plan is None or name not in plan.kind.methods:
            return object.__getattribute__(self, name)  # for its own error, which a property may explain
        if (want := plan.kind.methods[name]) not in plan.offers:
            raise AttributeError(f"the pipeline '{plan}' gives no {want}, and so has no {name}")

        def method(X: Any, *arguments: Any, **named: Any) -> Any:
            metadata = {key: named.pop(key) for key in plan.kind.predict_metadata if key in named}
            answers, stack = self._answer(X, want, metadata), self.stack_
            return getattr(stack.plan.kind, name)(answers, stack.encoding, *arguments, **named)

        method.__name__, method.__doc__ = name, getattr(plan.kind, name).__doc__
        return method

    def __dir__(self) -> list[str]:
        plan = self._current_plan()
        return [
            *super().__dir__(),
            *(name for name in (plan.kind.methods if plan else ()) if hasattr(self, name)),
        ]

    def _fit(self, X: Any, y: Any, sample_weight: Any, metadata: dict[str, Any]) -> None:
        plan, rows = self._first_rows(X, y, sample_weight, metadata)
        X, is_pairwise = rows.X, any(step.input_tags["pairwise"] for step in plan.learners)
        if is_pairwise and np.shape(X) != (count_rows(X),) * 2:
            raise ValueError(f"a precomputed matrix must be square to fit, but X has shape {np.shape(X)}")
        running = {"n_jobs": self.n_jobs, "fuse": self.fuse, "verbose": bool(self.verbose)}
        self._adopt(FittedStack.fit(plan, rows, self._seed(), self._fit_tree, **running))

    def _partial_fit(self, X: Any, y: Any, classes: Any, weight: Any, metadata: dict[str, Any]) -> None:
        if not self.__sklearn_is_fitted__():
            rows = self._begin(X, y, weight, metadata, classes)
        elif self._current_plan() is not self.stack_.plan:
            raise ValueError("the pipeline's parameters were set after it began to learn; fit it, or a clone")
        else:
            kind = self.stack_.plan.kind
            if y is None and kind.supervised:
                raise ValueError(NEEDS_Y)
            X, given = self._batch(X, metadata and without_parameters(kind, metadata), kind.metadata)
            rows = Rows.checked(kind, X, y, weight, given, is_batch=True)
        stack, known = self.stack_, self.stack_.encoding
        if classes is not None:
            check_classes(classes, known)
        learn(stack, rows, self.n_jobs, fuse=self.fuse)
        if stack.encoding is not known:
            self._adopt(stack)

    def _begin(self, X: Any, y: Any, weight: Any, metadata: dict[str, Any], classes: Any = None) -> Rows:
        plan, rows = self._first_rows(X, y, weight, metadata, classes, goes_on=True)
        self._adopt(begin(plan, rows, self._seed(), **hashing_in(self.prepare)))
        return rows

    _fit_tree = staticmethod(fit_stack)

    def _answer(self, X: Any, want: Want, metadata: Mapping[str, Any]) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if want != "labels" and want not in self.stack_.plan.offers:
            raise NotFittedError(
                f"the fitted pipeline, '{self.plan_}', gives no {want}; fit the new one first"
            )
        if metadata and want == "labels":
            warn_of_unread(self.stack_.plan, metadata)
        if self._is_plain(X):
            return self.stack_.answer(X, want, metadata, self.n_jobs)
        metadata = {name: computed(values) for name, values in metadata.items()}
        if is_lazy(X):
            return self._answer_lazily(X, want, metadata)
        checked, metadata = self._checked(X, metadata, self.stack_.plan.predict_metadata)
        with self._names_checked(checked):
            answers = self.stack_.answer(checked, want, metadata, self.n_jobs)
        has_index = nw.dependencies.is_pandas_dataframe(X) or nw.dependencies.is_pandas_series(X)
        if has_index and nw.dependencies.is_pandas_dataframe(answers):
            answers.index = X.index
        return answers

    def _answer_lazily(self, X: Any, want: Want, metadata: Mapping[str, Any]) -> Any:
        stack, kind = self.stack_, self.stack_.plan.kind
        if not (stack.plan.predict_metadata or metadata):
            as_it_is_now = copy.copy(self).set_params(n_jobs=None)
            return answer_lazily(X, functools.partial(as_it_is_now._answer, want=want, metadata={}))
        checked, metadata = self._checked(X, metadata, stack.plan.predict_metadata)
        metadata = checked_metadata(kind, kind.predict_metadata, metadata, count_rows(checked))
        return answer_groups_lazily(X, stack.features(checked, metadata), stack.answerer(want))
