"""Runs every contender on the first fold, then on the second, and so on, so that it can stop at any time."""

import math
import multiprocessing
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats

from .._engine.fitted import Fitted
from .._engine.leaves import LeafFitter
from .._guarantees.compose import compose
from .._language.errors import PipelineError
from .._language.values import write_call
from .._model.inputs import Rows
from .._model.reduction import Reduction
from .._plan.parameters import changed_values
from .._plan.patterns import expand
from .._plan.plan import Plan
from .._plan.resolve import resolve
from .._plan.steps import Step
from .._present.standing import Role, Standing
from ..plugin import Problem
from .cross_validation import summarise
from .scoring import Scored, score_in_child, score_trial, start_child

_TIED_LEVEL = 0.05  # two-sided
_DROP_LEVEL = 0.05  # one-sided, and uncorrected: dropping a loser early only saves time
_SHARE_OF_ONE_FIT = 1 / 3  # of the budget, so that one slow pipeline cannot take it all


class _Constant(Reduction):
    """The baseline: the kind's best answer that ignores the features."""

    @staticmethod
    def _fit_tree(top: Step, problem: Problem, leaves: LeafFitter, seed: int) -> Fitted:
        top.kind.adopt(problem)
        return leaves.add_constant(top, problem)


@dataclass
class _Contender:
    model: Reduction
    plan: Plan
    role: Role
    trials: list[Scored] = field(default_factory=list)
    out_because: str = ""

    @property
    def name(self) -> str:
        return "constant" if self.role == "baseline" else self.model.pipeline

    def scores(self, n_folds: int | None = None) -> Any:
        """Higher is better: a loss is negated."""
        signed = ((-1 if each.metric in self.plan.kind.losses else 1, each) for each in self.trials[:n_folds])
        return np.array([sign * each.trial.metrics[each.metric] for sign, each in signed])


class Contest:
    """A pattern's pipelines, the native form of each of their learners, and a constant."""

    def __init__(
        self, pattern: str, scoring: Any = None, budget: float | None = None, **settings: Any
    ) -> None:
        """`settings` are those of `Reduction`."""
        if budget is not None and not 0 < budget < math.inf:
            raise ValueError(f"the budget must be a positive number of seconds, not {budget}")
        plans, self.refused = expand(pattern, settings.get("learners"))
        self.kind, self._scoring, self._budget = plans[0].kind, scoring, budget
        plans = list(dict.fromkeys([*plans, *_native_plans(plans, settings.get("learners"))]))
        self._contenders = [
            _Contender(_Constant(str(plans[0]), **settings), plans[0], "baseline"),
            *(
                _Contender(Reduction(str(p), **settings), p, "native" if p.top in p.learners else "reduction")
                for p in plans
            ),
        ]

    def __len__(self) -> int:
        return len(self._contenders)

    def run(
        self,
        folds: Iterable[tuple[Rows, Rows]],
        declared: Mapping[str, Any],
        on_trial: Callable[[int, int, str], None] = lambda fold, place, pipeline: None,
    ) -> None:
        """`folds` may be lazy. After an interruption, `standings` has what is known."""
        budget = self._budget
        deadline = time.monotonic() + (budget or math.inf)
        for fold, (train, test) in enumerate(folds):
            if budget is not None:
                self._drop_clear_losers()
            for place, contender in enumerate(self._contenders):
                if contender.out_because:
                    continue
                if (left := deadline - time.monotonic()) <= 0:
                    return
                on_trial(fold, place, contender.name)
                allowed = None if budget is None else min(left, max(budget * _SHARE_OF_ONE_FIT, 10))
                if allowed is None or contender.role == "baseline" or _will_fit_in(contender, allowed):
                    allowed = None
                else:
                    deadline += start_child()  # its imports take seconds, which no pipeline should pay for
                try:
                    self._try(contender, allowed, train, test, declared)
                except multiprocessing.TimeoutError:
                    if allowed == left and contender.trials:  # time is up for all, so its folds still count
                        return
                    contender.out_because = f"stopped after {allowed:.3g} s, for the budget"

    def standings(self, n_classes: int | None) -> list[Standing]:
        """Best first. Those still running are compared on the folds that all of them have had."""
        scored = [c for c in self._running() if c.trials]
        n_folds = min((len(c.trials) for c in scored), default=0)
        scored.sort(key=lambda c: (-c.scores(n_folds).mean(), c.role == "baseline"))
        rest = [c for c in self._contenders if not any(c is other for other in scored)]
        rest.sort(key=lambda c: -c.scores().mean() if c.trials else math.inf)
        best = scored[0].scores(n_folds) if scored else None
        return [
            *(
                _standing(c, c.trials[:n_folds], not _differ(best, c.scores(n_folds)), n_classes)
                for c in scored
            ),
            *(_standing(c, c.trials, False, n_classes) for c in rest),
        ]

    def winner(self) -> str | None:
        """The best pipeline that was neither dropped nor a failure, if there is one."""
        running = {c.model.pipeline for c in self._running() if c.trials and c.role != "baseline"}
        return next((row.pipeline for row in self.standings(None) if row.pipeline in running), None)

    def why_no_winner(self) -> str:
        reasons = {c.out_because for c in self._contenders if c.role != "baseline"}
        if not any(reason.startswith("failed") for reason in reasons):
            return "there is no winner: the time ran out before any pipeline was scored"
        cause = f"every pipeline {reasons.pop()}" if len(reasons) == 1 else "each pipeline's note says why"
        return f"there is no winner: {cause}"

    @property
    def metric(self) -> tuple[str, bool] | None:
        """The metric's name and whether it is a loss, once any fold has been scored."""
        trials = (trial for contender in self._contenders for trial in contender.trials)
        return next(((trial.metric, trial.metric in self.kind.losses) for trial in trials), None)

    def _running(self) -> list[_Contender]:
        return [contender for contender in self._contenders if not contender.out_because]

    def _try(self, contender: _Contender, allowed: float | None, *arguments: Any) -> None:
        # Which metric comes first can depend on the rows and the learner, so the first one seen is kept.
        scoring = self.metric[0] if self._scoring is None and self.metric else self._scoring
        trial: tuple[Any, ...] = (scoring, contender.model, *arguments)
        try:
            scored = score_trial(*trial) if allowed is None else score_in_child(allowed, *trial)
            contender.trials.append(scored)
        except multiprocessing.TimeoutError:
            raise
        except Exception as error:
            contender.trials.clear()
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            contender.out_because = f"failed: {reason}"

    def _drop_clear_losers(self) -> None:
        running = [c for c in self._running() if c.role != "baseline"]
        n_folds = min((len(c.trials) for c in running), default=0)
        if n_folds >= 2:
            best = max((c.scores(n_folds) for c in running), key=np.mean)
            for contender in running:
                if _chance_of_gap(best - contender.scores(n_folds), 1 / n_folds) < _DROP_LEVEL:
                    contender.out_because = f"dropped as a clear loser after {n_folds} folds"


def _will_fit_in(contender: _Contender, seconds: float) -> bool:
    times = [trial.fit_time + trial.predict_time for trial, _, _ in contender.trials]
    return bool(times) and 2 * max(times) < seconds


def _native_plans(plans: list[Plan], learners: Mapping[str, Any] | None) -> list[Plan]:
    top = plans[0].top
    found = []
    for learner in dict.fromkeys(s.call for plan in plans for s in plan.learners):
        try:
            found.append(resolve(write_call(top.kind_name, changed_values(top.kind), learner), learners))
        except PipelineError:  # it does not solve the kind directly
            continue
    return [plan for plan in found if plan.top in plan.learners]


def _differ(best: Any, scores: Any) -> bool:
    """Nadeau and Bengio's paired test, which allows for the folds' overlapping training rows."""
    n = len(scores)
    if n < 2:
        return bool((best != scores).any())
    return 2 * _chance_of_gap(best - scores, 1 / n + 1 / (n - 1)) < _TIED_LEVEL


def _chance_of_gap(gaps: Any, variance_share: float) -> float:
    spread = math.sqrt(variance_share * gaps.var(ddof=1))
    return float(stats.t.sf(gaps.mean() / spread, len(gaps) - 1)) if spread else float(gaps.mean() <= 0)


def _standing(contender: _Contender, scored: list[Scored], tied: bool, n_classes: int | None) -> Standing:
    def mean(values: list[float]) -> float:
        return float(np.mean(values)) if values else math.nan

    trials, warned = [each.trial for each in scored], [text for each in scored for text in each.warnings]
    deviations = summarise(contender.plan.kind, trials)[1]
    return Standing(
        pipeline=contender.name,
        score=mean(contender.scores(len(trials)).tolist()),
        std=next(iter(deviations.values()), math.nan),
        tied=tied,
        fit_time=mean([t.fit_time for t in trials]),
        predict_time=mean([t.predict_time for t in trials]),
        n_models=max((0 if contender.role == "baseline" else t.n_models for t in trials), default=None),
        guarantee=_guarantee(contender.plan, n_classes) if contender.role == "reduction" else "",
        role=contender.role,
        folds=len(trials),
        note=contender.out_because
        or (f"warning: {warned[0]}" if warned else "" if trials else "not reached"),
    )


def _guarantee(plan: Plan, n_classes: int | None) -> str:
    promised = compose(plan, None if plan.kind.fixed_classes else n_classes)
    bound = "no bound" if promised.error is None else f"≤ {promised.error}"
    return f"{bound}, consistent" if promised.consistent else bound
