"""An audit and a guarantee, for the terminal and for a page."""

from collections.abc import Iterator
from html import escape

from .._guarantees.audit import Audit
from .._guarantees.compose import StackGuarantee
from .._plan.plan import Plan
from .figures import figure
from .page import paragraph, table
from .wording import symbols

AUDIT_HEADER = ("stage", "loss above", "loss below", "bound", "holds")
_SUB_PROBLEMS_SHOWN = 8
_CONSISTENCY = {
    True: "The reductions lose nothing in principle: if their models were the best possible, the answers "
    "would be too.",
    False: "The reductions are not consistent: even the best possible models may not give the best answers.",
    None: "It is not known whether the best possible models would give the best answers.",
}


def audit_rows(found: Audit) -> list[list[str]]:
    """The cells under `AUDIT_HEADER`, for the page and the terminal alike."""
    verdicts = {True: "yes", False: "FAILS", None: "no bound to check"}
    rows = []
    for s in found.stages:
        above, below = f"{figure(s.loss)} {s.measure}", f"{figure(s.loss_below)} {s.measure_below}"
        rows.append([s.stage, above, below, figure(s.bound), verdicts[s.holds]])
    return rows


def audit_summary(found: Audit) -> str:
    bound = "no bound" if found.bound is None else f"bound {figure(found.bound)}"
    verdict = {True: " Every bound holds.", False: " A bound FAILS.", None: ""}[found.holds]
    if found.promise:
        verdict = (
            " A bound FAILS." * any(stage.holds is False for stage in found.stages) + f"\n{found.promise}"
        )
    return f"The whole stack: {found.measure} {figure(found.loss)}, {bound}.{verdict}" + "".join(
        f"\n{words}" for words in _if_empty(found)
    )


def audit_html(found: Audit) -> str:
    rows = [([*map(escape, cells)], False) for cells in audit_rows(found)]
    costliest = "".join(f"<li>{escape(str(each))}</li>" for each in found.costliest[:_SUB_PROBLEMS_SHOWN])
    return (
        (table(AUDIT_HEADER, rows) if rows else "")
        + paragraph(audit_summary(found))
        + (f"<p>The costliest sub-problems:</p><ul>{costliest}</ul>" if costliest else "")
    )


def guarantee_in_words(plan: Plan, whole: StackGuarantee, found: Audit) -> Iterator[str]:
    """For a reader who knows no theory."""
    if not found.stages:
        yield "The learner solves this problem directly. No reduction stands above it, so there is no bound."
        return
    if found.promise:
        yield str(found.promise)
    elif whole.promise:
        yield f"The model promises that {whole.promise}."
    if found.bound is None:
        yield " ".join(
            [
                f"No theorem bounds the {found.measure} of this pipeline.",
                *(f"Note: {n}." for n in whole.notes),
            ]
        )
    else:
        yield (
            f"The problem is reduced to simpler ones, and a theorem limits what mistakes on those can cost. "
            f"Here it puts the {found.measure} at no more than {figure(found.bound)}; it was "
            f"{figure(found.loss)}. This tests the reductions on these rows, and is no forecast for others."
        )
        yield from _if_empty(found)
    if whole.error:
        symbol, meaning = next(iter(symbols(plan, whole).items()))
        yield f"In general, {whole.loss} ≤ {whole.error}, where {symbol} is {meaning}."
    yield _CONSISTENCY[whole.consistent]


def _if_empty(found: Audit) -> Iterator[str]:
    if found.stages and found.bound is not None and found.blind is not None and found.bound >= found.blind:
        yield (
            f"That bound says nothing: giving every row one and the same answer already scores "
            f"{figure(found.blind)}."
        )
