"""Figures and guarantees in words, for every place that shows them."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._language import Plan
    from ._language.alternatives import Alternative
    from ._language.compose import StackGuarantee
    from .plugin import Bound

CONSISTENCY = {True: "consistent", False: "not consistent", None: "consistency unknown"}


def figure(value: float | None) -> str:
    return "none" if value is None else f"{value:,.1f}" if abs(value) >= 1000 else f"{value:#.4g}"


def regret_formula(bound: Bound) -> str:
    return bound.written_in("r" if bound.of == "labels" else "brier_regret")


def claims_in_words(error: Bound | None, regret: Bound | None, loss: str = "error") -> list[str]:
    return [
        f"{loss} ≤ {error}" if error else f"no bound on {loss}",
        f"regret ≤ {regret_formula(regret)}" if regret else "no bound on regret",
    ]


def symbols(plan: Plan, guarantee: StackGuarantee) -> dict[str, str]:
    """What each rate in the composed bounds stands for."""
    own = " or ".join(dict.fromkeys(step.kind.loss_name for step in plan._learners))
    pooled = "pooled: their summed loss over the summed weight (times cost) of their rows"
    meanings = {}
    if guarantee.error:
        symbol, loss = ("e", own) if guarantee.error.of == "labels" else ("brier", "Brier loss")
        meanings[symbol] = f"the trained models' {loss}, {pooled}"
    if guarantee.regret:
        symbol, loss = ("r", own) if guarantee.regret.of == "labels" else ("brier_regret", "Brier loss")
        meanings[symbol] = f"their regret: how far their pooled {loss} is above the best possible"
    return meanings


def recommendation(found: Alternative) -> str:
    error, regret = claims_in_words(found.guarantee.error, found.guarantee.regret, found.guarantee.loss)
    size = "" if found.n_classes is None else f" at k = {found.n_classes:,}"
    claim = {
        "consistency": f"is consistent ({regret}{size})",
        "error": f"has a better bound ({error}{size})",
        "regret": f"has a better bound ({regret}{size})",
    }[found.better_in]
    return f"Another route {claim}: {found.plan}"
