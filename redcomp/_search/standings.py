"""The table: who wins, and how rows with unlike numbers of folds are ranked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from .._guarantees.compose import compose
from .._present.standing import Role, Standing
from ..plugin import Finding
from .entrant import Entrant
from .judge import Judge, fold_gap
from .schedule import failure

_TIED_LEVEL = 0.025  # one-sided
_COMMITTEE_LEVEL = 0.16  # about one standard error


@dataclass(frozen=True, eq=False)
class Candidate:
    """A pipeline as the table shows it."""

    entrant: Entrant
    role: Role
    note: str = ""
    is_out: bool = False
    seconds: float = 0.0
    """What its fit on all rows is expected to take."""
    is_committee: bool = False

    @property
    def pipeline(self) -> str:
        return "constant" if self.role == "baseline" else str(self.entrant.plan)


class Table:
    """Each score is a mean over the same folds. For a row that lacks some, the leader's stand in for them."""

    def __init__(self, candidates: Sequence[Candidate], judge: Judge) -> None:
        self._judge = judge
        self.candidates = [self._scorable(each) for each in candidates]
        self._scores = {c: judge.scores(c.entrant) for c in self.candidates if c.entrant.n_folds}
        running = [c for c in self._scores if not c.is_out and c.role != "baseline"]
        self._broken = {c: note for c in running if (note := _broken_promise(c.entrant))}
        running = [c for c in running if c not in self._broken] or running
        self._leader = max(running or self._scores, key=self._by_folds_then_mean, default=None)
        self.single = max((c for c in running if not c.is_committee), key=self.score, default=None)
        self.committee = max((c for c in running if c.is_committee), key=self.score, default=None)
        self.winner = self.committee if self._is_committee_better() else self.single

    def score(self, candidate: Candidate) -> float:
        if (own := self._scores.get(candidate)) is None or self._leader is None:
            return math.nan
        leader = self._scores[self._leader]
        if len(own) >= len(leader):
            return float(own[: len(leader)].mean())
        return float(leader.mean() + (own - leader[: len(own)]).mean())

    def standings(self, n_classes: int | None) -> list[Standing]:
        """Best first, but only the baseline may come before the winner."""
        ceiling = self.score(self.winner) if self.winner else math.inf

        def place(each: Candidate) -> tuple[float, float, bool, bool]:
            score = self.score(each) if each.role == "baseline" else min(self.score(each), ceiling)
            tier = 2 if math.isnan(score) else each in self._broken and each is not self.winner
            return tier, 0 if tier == 2 else -score, each is not self.winner, each.role == "baseline"

        shown = sorted((c for c in self.candidates if not c.is_committee or c is self.committee), key=place)
        return [self._standing(each, shown[0], n_classes) for each in shown]

    def _scorable(self, candidate: Candidate) -> Candidate:
        try:
            self._judge.scores(candidate.entrant)
        except Exception as error:
            unscored = Entrant.of(candidate.entrant.plan, (), None)
            note = candidate.note if candidate.is_out else failure(error)
            return replace(candidate, entrant=unscored, note=note, is_out=True)
        return candidate

    def _by_folds_then_mean(self, candidate: Candidate) -> tuple[int, float]:
        return candidate.entrant.n_folds, self._scores[candidate].mean()

    def _is_committee_better(self) -> bool:
        if self.committee is None or self.single is None:
            return self.committee is not None
        gap = self._judge.gap(self.single.entrant, self.committee.entrant)
        return self.score(self.committee) > self.score(self.single) and gap.chance < _COMMITTEE_LEVEL

    def _is_tied(self, candidate: Candidate, best: Candidate) -> bool:
        if candidate.is_out or candidate not in self._scores or candidate in self._broken:
            return False
        n_folds = min(candidate.entrant.n_folds, best.entrant.n_folds)
        gaps = self._scores[best][:n_folds] - self._scores[candidate][:n_folds]
        gap = fold_gap(gaps) if n_folds > 2 else self._judge.gap(candidate.entrant, best.entrant)
        return gaps.mean() <= 0 or (gap.error < math.inf and gap.chance >= _TIED_LEVEL)

    def _standing(self, candidate: Candidate, best: Candidate, n_classes: int | None) -> Standing:
        most = self._leader.entrant.n_folds if self._leader else 0
        entrant, note = candidate.entrant, self._broken.get(candidate, candidate.note)
        results, scores = entrant.results[:most], self._scores.get(candidate, np.empty(0))[:most]
        if candidate is self.committee and candidate is not self.winner:
            note = "the best committee, which gains no more than noise could"
        warned = next((text for result in results for text in result.warnings), None)
        has_std = len(scores) > 1 and self._judge.metric not in entrant.plan.kind.standard_errors
        return Standing(
            pipeline=candidate.pipeline,
            score=self.score(candidate),
            std=float(scores.std(ddof=1)) if has_std else math.nan,
            tied=bool(self._is_tied(candidate, best)),
            fit_time=_mean([result.fit_time for result in results]),
            predict_time=_mean([result.predict_time for result in results]),
            n_models=max((r.n_models * (candidate.role != "baseline") for r in results), default=None),
            guarantee=_guarantee(entrant, n_classes, candidate in self._broken)
            if candidate.role == "reduction"
            else "",
            role=candidate.role,
            folds=len(results),
            note=note or (f"warning: {warned}" if warned else "" if results else "not reached"),
            rows=entrant.rows if results else None,
            estimated=0 < len(results) < most,
        )


def _mean(values: list[float]) -> float:
    return float(np.mean(values)) if values else math.nan


def _broken_promise(entrant: Entrant) -> str:
    """The folds' test rows are apart, so Fisher's method joins their chances."""
    audits = [
        result.promise for result in entrant.results if result.promise and result.promise.holds is not None
    ]
    chances = [max(each.chance, 1e-300) for each in audits]
    if not audits or not Finding("", stats.combine_pvalues(chances).pvalue).is_broken:
        return ""
    return f"it breaks its promise; in one fold, {min(audits, key=lambda each: each.chance).finding}"


def _guarantee(entrant: Entrant, n_classes: int | None, is_broken: bool) -> str:
    plan = entrant.plan
    promised = compose(plan, None if plan.kind.fixed_classes else n_classes)
    if promised.promise:
        if not any(result.promise and result.promise.holds is not None for result in entrant.results):
            return "promise untested"
        return "promise BROKEN" if is_broken else "promise kept"
    bound = "no bound" if promised.error is None else f"≤ {promised.error}"
    return f"{bound}, consistent" if promised.consistent else bound
