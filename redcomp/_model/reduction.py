"""`Reduction`: a pipeline as a scikit-learn estimator."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from .._engine.fitting import fit_stack
from .._engine.inspecting import named_estimators
from .._language.errors import PipelineError
from .._plan.plan import Plan, same_value, step_parameters
from .._plan.registering import adopt, registered_for
from .._plan.registry import installed
from .._plan.resolve import resolve
from .._plan.streaming import check_streams
from .._present.drawing import to_svg
from .._present.plan import ExplainedPlan
from ..plugin import Array, Want
from ..plugin._features import count_rows
from ..plugin._warnings import ignoring
from .choosing import choose, choose_blindly
from .frames import hashing_in, later_columns, training_columns
from .going_on import OnlyIf, check_classes, check_goes_on, declaration, without_parameters
from .inputs import Rows, as_source, checked_metadata, parameters_among, warn_of_unread
from .lazy import answer_groups_lazily, answer_lazily, computed, is_lazy, lack_of_room, outline
from .learning import begin, learn
from .rehearsal import reader_of_all
from .stack import FittedStack

# scikit-learn asks for tags and methods often. These plans are only read, never fitted.
_resolve_cached = functools.lru_cache(maxsize=256)(resolve)
_JOINT_TAGS = {"sparse": all, "allow_nan": all, "pairwise": any, "positive_only": any}
_NEEDS_Y = "this pipeline requires y to be passed, but the target y is None"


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


class Reduction(BaseEstimator):  # type: ignore[misc]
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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters and, if `deep`, each step's as `step__name`."""
        own: dict[str, Any] = super().get_params(deep=False)
        if not deep:
            return own
        plan = self._unfitted_plan()
        overrides = self.params if isinstance(self.params, Mapping) else {}
        return {**own, **overrides, **(step_parameters(plan) if plan else {})}

    def set_params(self, **params: Any) -> Self:
        """Set constructor parameters or `step__name` values. The latter are checked at `fit`."""
        for_steps = {key: params.pop(key) for key in list(params) if "__" in key}
        own = self.get_params(deep=False)
        for key, value in params.items():
            if key not in own:
                raise ValueError(f"Invalid parameter {key!r}; use one of {', '.join(own)}, or step__name")
            setattr(self, key, value)
        current = self.get_params() if for_steps else {}
        if changed := {
            k: v for k, v in for_steps.items() if k not in current or not same_value(current[k], v)
        }:
            self.params = {**(self.params or {}), **changed}
        return self

    def get_metadata_routing(self) -> Any:
        """Request the first kind's own metadata, besides whatever `set_fit_request` asked for."""
        request = super().get_metadata_routing()
        plan = self._current_plan()
        for name in plan.kind.metadata if plan else ():
            for method in (request.fit, request.partial_fit, request.score):
                method.add_request(param=name, alias=True)
        for name in plan.kind.predict_metadata if plan else ():
            for method in (request.predict, request.decision_function, request.predict_proba):
                method.add_request(param=name, alias=True)
        return request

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if plan := self._current_plan():
            plan.kind.update_tags(tags)
            for name, joint in _JOINT_TAGS.items():
                setattr(tags.input_tags, name, joint(step.input_tags[name] for step in plan.learners))
        if self.prepare:
            inputs = tags.input_tags
            inputs.allow_nan = inputs.string = inputs.categorical = True
            inputs.sparse = inputs.positive_only = False
        return tags

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """For notebooks: scikit-learn's display, with the plan's graph under it."""
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in bundle and (plan := self._current_plan()):
            bundle["text/html"] += to_svg(plan)
        return bundle

    def __getstate__(self) -> dict[str, Any]:
        """What was registered travels with the model, so that a worker can read its text."""
        classes = registered_for(self.pipeline)
        return {**super().__getstate__(), **({"_registered": classes} if classes else {})}

    def __setstate__(self, state: dict[str, Any]) -> None:
        adopt(state.pop("_registered", ()))
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return "stack_" in vars(self)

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
                raise ValueError(_NEEDS_Y)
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

    def _first_rows(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        metadata: dict[str, Any],
        classes: Any = None,
        *,
        goes_on: bool = False,
    ) -> tuple[Plan, Rows]:
        plan = resolve(self.pipeline, self.learners, self.params)
        metadata = declaration(plan.kind, classes, y) | metadata
        # Keywords that are parameters of the first kind belong in the plan.
        if own := parameters_among(plan.kind, metadata):
            settings = {f"{plan.top.kind_name}__{name}": metadata.pop(name) for name in own}
            plan = resolve(self.pipeline, self.learners, {**(self.params or {}), **settings})
        if (lack := lack_of_room(X, sample_weight)) and (reader := reader_of_all(plan)):
            raise lack.blaming(reader.call)
        y = y if plan.kind.supervised else None
        if self.prepare is False or self.prepare is None:
            X = self._validated(X, y=y, reset=True)
        else:
            names = getattr(X, "column_names", getattr(X, "columns", None))
            X, metadata = training_columns(X, plan.kind, self.prepare, metadata, goes_on=goes_on)
            if y is None and plan.kind.supervised:
                raise ValueError(_NEEDS_Y)
            self._name_inputs(X.schema.order if names is None else names)
        return plan, Rows.checked(plan.kind, X, y, sample_weight, metadata)

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))

    _fit_tree = staticmethod(fit_stack)

    def _adopt(self, stack: FittedStack, **inputs: Any) -> None:
        self.stack_, self._settings_ = stack, (self.pipeline, self.learners, self.params)
        for name, value in (inputs | stack.plan.kind.attributes(stack.encoding)).items():
            setattr(self, name, value)

    def _name_inputs(self, names: Any) -> None:
        self.feature_names_in_ = np.array(list(map(str, names)), dtype=object)
        self.n_features_in_ = len(names)

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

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

    def _is_plain(self, X: Any) -> bool:
        """Whether X needs no check by scikit-learn, which takes longer than a fused stack needs for a row."""
        is_array = type(X) is np.ndarray and X.size and not hasattr(self, "feature_names_in_")
        return bool(is_array) and X.shape[1:] == (getattr(self, "n_features_in_", None),)

    def _batch(self, X: Any, metadata: Mapping[str, Any], needed: tuple[str, ...]) -> tuple[Any, Any]:
        return (X, metadata) if self._is_plain(X) else self._checked(X, metadata, needed)

    def _answer_lazily(self, X: Any, want: Want, metadata: Mapping[str, Any]) -> Any:
        stack, kind = self.stack_, self.stack_.plan.kind
        if not (stack.plan.predict_metadata or metadata):
            as_it_is_now = copy.copy(self).set_params(n_jobs=None)
            return answer_lazily(X, functools.partial(as_it_is_now._answer, want=want, metadata={}))
        checked, metadata = self._checked(X, metadata, stack.plan.predict_metadata)
        metadata = checked_metadata(kind, kind.predict_metadata, metadata, count_rows(checked))
        return answer_groups_lazily(X, stack.features(checked, metadata), stack.answerer(want))

    def _names_checked(self, X: Any) -> AbstractContextManager[None]:
        """If X has gained or lost its names, `validate_data` has warned, and every leaf would again."""
        agree = self.stack_.preparation or hasattr(self, "feature_names_in_") == hasattr(X, "columns")
        return nullcontext() if agree else ignoring("X (does not have valid|has) feature names")

    def _test_rows(self, X: Any, y: Any, sample_weight: Any, metadata: Mapping[str, Any]) -> Rows:
        check_is_fitted(self)
        kind = self.stack_.plan.kind
        X, metadata = self._checked(X, metadata, kind.metadata, y=y)
        return Rows.checked(kind, X, y, sample_weight, metadata)

    def _checked(
        self, X: Any, metadata: Mapping[str, Any], needed: tuple[str, ...], **y: Any
    ) -> tuple[Any, Mapping[str, Any]]:
        if preparation := self.stack_.preparation:
            return later_columns(X, self.stack_.plan.kind, preparation, metadata, needed)
        return self._validated(X, **y, reset=False), metadata

    def _validated(self, X: Any, **how: Any) -> Any:
        source = as_source(X)
        validate_data(self, outline(X) if is_lazy(X) else source, skip_check_array=True, **how)
        return source

    def _unfitted_plan(self) -> Plan | None:
        """The plan of the current parameters; None if they are faulty, which `fit` will explain."""
        try:
            if isinstance(self.pipeline, str) and self.learners is None and self.params is None:
                return _resolve_cached(self.pipeline, registry=installed())
            return resolve(self.pipeline, self.learners, self.params)
        except PipelineError:
            return None

    def _current_plan(self) -> Plan | None:
        """The fitted plan, unless the parameters have been set since."""
        then, now = vars(self).get("_settings_"), (self.pipeline, self.learners, self.params)
        is_current = then is not None and all(map(same_value, then, now))
        return self.stack_.plan if is_current else self._unfitted_plan()
