"""The page of `compare --report`."""

import math
from collections.abc import Sequence
from html import escape
from typing import Any

from .._plan.resolve import resolve
from ..plugin import Picture
from ..plugin._features import count_rows
from .audits import audit_html
from .charts import Mark, draw, scatter
from .drawing import to_svg
from .figures import brief, figure
from .importances import Importances
from .page import code, columns_that_matter, page, section, side_by_side, small, table
from .standing import Standing
from .svg import FAINT, INK, SECOND


def report_page(
    title: str,
    notes: Sequence[str],
    metric: str,
    is_loss: bool,
    standings: Sequence[Standing],
    winner: str,
    picture: Picture | None,
    pictured_rows: int,
    model: Any,
    rows: Any,
    importances: Importances | None,
) -> str:
    """`picture` is drawn from the winner's answers for `pictured_rows` out-of-fold rows.

    `model` is the winner as a `Reduction` that was fitted without `rows`, on which it is audited.
    If it is None there is no audit.
    """
    sign, plan, classes = -1 if is_loss else 1, resolve(winner), getattr(model, "classes_", ())
    stack = to_svg(plan, len(classes) if hasattr(classes, "shape") and not plan.kind.fixed_classes else None)
    sections = [section("Score against time", _score_against_time(standings, metric, sign))]
    if picture is not None:
        caption = f"The winner, on {pictured_rows:,} out-of-fold rows."
        sections.append(section(picture.title, draw(picture) + small(caption)))
    if importances is not None:
        sections.append(columns_that_matter(importances))
    sections.append(section("The winner's stack", stack))
    if model is not None:
        caption = f"The winner, on {count_rows(rows.X):,} held-out rows."
        sections.append(section("Audit by stage", audit_html(model.stack_.audit(rows)) + small(caption)))
    legend = f"{'Lower' if is_loss else 'Higher'} is better. Shaded rows cannot be told from the best."
    legend += " A score with ≈ is estimated from fewer folds." * any(row.estimated for row in standings)
    return page(
        title,
        f"<p>Winner: {code(winner)}{''.join(map(small, notes))}</p>",
        section("Leaderboard", _leaderboard(standings, metric, sign) + small(legend)),
        side_by_side(sections),
    )


def _leaderboard(standings: Sequence[Standing], metric: str, sign: int) -> str:
    def cells(number: int, row: Standing) -> list[str]:
        sample = row.rows and row.role != "baseline" and f"trained on {row.rows:,} rows"
        remarks = filter(None, [row.role * (row.role != "reduction"), sample or "", row.note])
        name = code(row.pipeline) + small("; ".join(remarks))
        if math.isnan(row.score):
            return ["", name, *[""] * 5]
        score = figure(sign * row.score) + ("" if math.isnan(row.std) else f" ± {brief(row.std, 2)}")
        score = f"≈{figure(sign * row.score)}" if row.estimated else score
        times = [f"{t:.2g} s" if t < 10 else f"{t:.0f} s" for t in (row.fit_time, row.predict_time)]
        return [str(number), name, score, *times, f"{row.n_models:,}", escape(row.guarantee)]

    rows = [(cells(number, row), row.tied) for number, row in enumerate(standings, start=1)]
    return table(["", "pipeline", metric, "fit", "predict", "models", "guarantee"], rows)


def _score_against_time(standings: Sequence[Standing], metric: str, sign: int) -> str:
    marks = [
        Mark(row.fit_time + row.predict_time, sign * row.score, str(n), row.pipeline, _colour(row))
        for n, row in enumerate(standings, start=1)
        if row.role != "baseline" and not math.isnan(row.score)
    ]
    legend = (
        "Numbers are the leaderboard's. Blue cannot be told from the best; of the rest, pale grey is native."
    )
    return scatter(marks, "seconds to fit and predict one fold", metric) + small(legend)


def _colour(row: Standing) -> str:
    return SECOND if row.tied else FAINT if row.role == "native" else INK
