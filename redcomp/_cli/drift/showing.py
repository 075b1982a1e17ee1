"""The output of `drift`."""

from collections import Counter

from ..._search.telling_apart import Telling
from ..._tables.drift.distances import Change, Side
from ..._tables.drift.faults import amount, percent, shortened
from ..output import one_line, print_json, print_table
from .comparing import Comparison

_COLUMNS_SHOWN, _TELLING_SHOWN = 50, 10
_MEASURES = {"vector": "norm ", "text": "length "}


def show(found: Comparison, as_json: bool) -> None:
    telling = found.telling
    if as_json:
        columns = [c._asdict() | {"then": c.then._asdict(), "now": c.now._asdict()} for c in found.columns]
        told = telling and telling._asdict() | {"columns": [each._asdict() for each in telling.columns]}
        print_json(
            {
                "n_rows": found.n_rows,
                "n_columns": found.n_columns,
                "columns": columns,
                "old_against_new": told,
            }
        )
        return
    shown, rest = found.columns[:_COLUMNS_SHOWN], found.columns[_COLUMNS_SHOWN:]
    print(f"{found.n_rows:,} row{'s' * (found.n_rows > 1)}; columns: {_verdicts(found.columns)}\n")
    print_table(("column", "verdict", "distance", "gaps", "in training", "now"), map(_cells, shown))
    if rest:
        print(f"... and {len(rest):,} more ({_verdicts(rest)}); --json lists them")
    if n_left_out := found.n_columns - len(found.columns):
        print(f"{n_left_out:,} further columns of this wide table have no summary")
    if broken := [each for each in shown if each.fault]:
        print("", *(one_line(f"{each.column!r} {each.fault}") for each in broken), sep="\n")
    if telling:
        _show_telling(telling)


def _verdicts(columns: list[Change]) -> str:
    return ", ".join(f"{n:,} {verdict}" for verdict, n in Counter(c.verdict for c in columns).items())


def _cells(change: Change) -> list[str]:
    then, now = percent(change.then.gaps), percent(change.now.gaps)
    typical = (one_line(_typical(side, change.type)) for side in (change.then, change.now))
    gaps = then if then == now else f"{then} -> {now}"
    return [one_line(change.column), change.verdict, f"{change.distance:.2f}", gaps, *typical]


def _typical(side: Side, sort: str) -> str:
    if sort == "category" or not side.typical:
        return ", ".join(f"{shortened(level)} {percent(share)}" for level, share in side.typical.items())
    low, median, high = (each if isinstance(each, str) else amount(each) for each in side.typical.values())
    return _MEASURES.get(sort, "") + (median if low == high else f"{median} ({low} to {high})")


def _show_telling(found: Telling) -> None:
    low, high = found.interval
    print(
        f"\nOld rows {'can' if low > 0.5 else 'could not'} be told from new: held-out AUC {found.auc:.3f} "
        f"(95% interval {low:.3f} to {high:.3f}; chance is 0.5)",
        f"{found.pipeline}, on {found.n_old:,} old and {found.n_new:,} new rows",
        sep="\n",
    )
    if found.columns:
        print()
        rows = ([one_line(each.column), f"{each.effect:.3f}"] for each in found.columns[:_TELLING_SHOWN])
        print_table(("column", "fall in AUC when shuffled"), rows)
