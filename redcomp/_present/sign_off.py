"""The page of `evaluate --report`."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from .._guarantees.audit import Audit
from .._guarantees.compose import compose
from .._plan.plan import Plan
from ..plugin import Picture
from .audits import audit_html, guarantee_in_words
from .charts import draw
from .importances import Importances
from .page import code, columns_that_matter, page, paragraph, section, side_by_side, small, table
from .scores import Cells, metric_cells, slice_cells, when_made

_INTERVALS = (
    "Each interval is from resampling the scored rows. It shows how far the score might move on other such "
    "rows, and leaves out what other training rows would change."
)


def sign_off_page(
    title: str,
    found: Mapping[str, Any],
    facts: Sequence[str],
    pictures: Sequence[Picture],
    importances: Importances | None,
    plan: Plan,
    n_classes: int | None,
    audit: Audit,
    audited: str,
    notes: Sequence[str],
) -> str:
    """`found` is the command's JSON, and `audited` says on which rows the audit was made."""
    remarks = [when_made(found)] if "when_made" in found else []
    remarks += [_INTERVALS] if found["intervals"] else []
    columns = dict.fromkeys(each["column"] for each in found["slices"])
    slices = "".join(_table(slice_cells(found, column, in_full=True)) for column in columns)
    shown = [section(each.title, draw(each) + small(each.caption)) for each in pictures]
    words = "".join(map(paragraph, guarantee_in_words(plan, compose(plan, n_classes), audit)))
    details = f"<details><summary>Stage by stage</summary>{audit_html(audit)}</details>{small(audited)}"
    return page(
        title,
        f"<p>{code(found['pipeline'])}</p>",
        side_by_side(
            [
                section("The data", _list(facts)),
                section("Scores", _table(metric_cells(found)) + "".join(map(small, remarks))),
            ]
        ),
        section("Notes", _list(notes)) if notes else "",
        side_by_side([*shown, *([columns_that_matter(importances)] if importances else [])]),
        section("Slices", slices or small("None were asked for; --by COL scores each of a column's values.")),
        section("The guarantee", words + (details if audit.stages else "")),
    )


def _table(cells: Cells) -> str:
    header, rows = cells
    return table(header, [(list(map(escape, row)), False) for row in rows])


def _list(items: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"
