"""Claims in words."""

from ..plugin import Bound

CONSISTENCY = {True: "consistent", False: "not consistent", None: "consistency unknown"}


def regret_formula(bound: Bound) -> str:
    return bound.written_in("r" if bound.of == "labels" else "brier_regret")


def claims_in_words(error: Bound | None, regret: Bound | None, loss: str = "error") -> list[str]:
    return [
        f"{loss} ≤ {error}" if error else f"no bound on {loss}",
        f"regret ≤ {regret_formula(regret)}" if regret else "no bound on regret",
    ]
