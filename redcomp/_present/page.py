"""The parts of a report. A page has no script and fetches nothing, and every user's text is escaped."""

import re
from collections.abc import Sequence
from html import escape

from .charts import effect_bars
from .importances import Importances
from .svg import INK

_COLUMNS_SHOWN = 15
_NOT_IN_HTML = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]")
_STYLE = f"""
body {{ font: 15px/1.45 system-ui, sans-serif; color: {INK}; background: #fff; margin: 0 auto; padding: 16px;
  max-width: 1100px; overflow-wrap: break-word }}
h1 {{ font-size: 1.4em; margin: .2em 0 }} h2 {{ font-size: 1.05em; margin: 1.2em 0 .4em }}
p, ul {{ margin: .4em 0 }} small, th {{ color: #566273 }} small {{ display: block }}
code {{ font: 13px ui-monospace, monospace }}
.pair {{ display: grid; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); gap: 0 32px }}
section {{ min-width: 0 }} .scroll {{ overflow-x: auto }}
table {{ border-collapse: collapse; width: 100%; font-size: 13px; font-variant-numeric: tabular-nums }}
th, td {{ text-align: left; vertical-align: top; padding: 3px 8px; border-bottom: 1px solid #e4e8ee }}
td {{ white-space: nowrap }} td:has(code) {{ white-space: normal; min-width: 190px }}
@media print {{ section {{ break-inside: avoid }} table {{ font-size: 9px }}
  th, td {{ white-space: normal; overflow-wrap: anywhere; padding: 2px 4px }} }}
tr.tied {{ background: #e9f1fb }}
"""


def page(title: str, *body: str) -> str:
    html = (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body>\n<h1>{escape(title)}</h1>"
        + "\n".join([*body, "</body></html>\n"])
    )
    return _NOT_IN_HTML.sub(lambda found: repr(found[0])[1:-1], html)


def side_by_side(sections: Sequence[str]) -> str:
    return f'<div class="pair">{"".join(sections)}</div>'


def paragraph(words: str) -> str:
    return f"<p>{escape(words)}</p>"


def columns_that_matter(found: Importances) -> str:
    shown = found.columns[:_COLUMNS_SHOWN]
    cut = f" These are the top {len(shown)}." if len(shown) < len(found.columns) else ""
    bars = effect_bars(shown, found.measure) if shown else ""
    return section("The columns that matter", bars + small(found.method + cut))


def table(header: Sequence[str], rows: Sequence[tuple[Sequence[str], bool]]) -> str:
    """Rows are cells of HTML, and whether to shade them."""
    head = "".join(f"<th>{escape(title)}</th>" for title in header)
    body = "\n".join(
        ('<tr class="tied">' if is_shaded else "<tr>")
        + "".join(f"<td>{cell}</td>" for cell in cells)
        + "</tr>"
        for cells, is_shaded in rows
    )
    return f'<div class="scroll"><table><tr>{head}</tr>\n{body}</table></div>'


def section(title: str, html: str) -> str:
    return f"<section><h2>{escape(title)}</h2>{html}</section>"


def code(words: str) -> str:
    return f"<code>{escape(words)}</code>"


def small(words: str) -> str:
    return f"<small>{escape(words)}</small>" if words else ""
