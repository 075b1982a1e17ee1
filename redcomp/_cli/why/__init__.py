"""`redcomp why`."""

from typing import Annotated

from typer import Option

from .. import options


def why(
    model: options.Model,
    data: options.NewData,
    row: Annotated[
        int | None, Option(metavar="N", help="Explain this row's answer: the row on line N of a text file.")
    ] = None,
    target: Annotated[
        list[str] | None, Option(metavar="COLS", help="DATA's targets, if MODEL does not know their names.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLS", help="Columns that are not features, to show with --row.")
    ] = None,
    column: options.Column = None,
    budget: Annotated[float, Option(metavar="SECONDS", help="Bound the work on the columns.")] = 20,
    seed: Annotated[
        int, Option(metavar="N", min=0, max=2**32 - 1, help="Seeds the sample and the shuffles.")
    ] = options.DEFAULT_SEED,
    trust: options.Trust = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    quote: options.Quote = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    as_json: options.Json = False,
) -> None:
    """Show which columns matter to a saved model, or how it answers one row.

    With --row, it shows what each stage asked and answered, and the columns that moved that answer most.
    """
    if not budget > 0:
        raise ValueError(f"--budget takes a number of seconds above 0, but got {budget:g}")

    from ..._model.storage.models import load
    from ..._tables.style import Style
    from ..saved import read_file
    from .columns import show_columns
    from .row import show_row

    saved = load(model, trust or ())
    style = Style(format, encoding, delimiter, sheet, decimal, dates, quote, header)
    file = read_file(saved, data, style, target or (), keep or (), column or (), scored=row is None)
    if row is None:
        show_columns(saved, file, budget, seed, as_json)
    else:
        show_row(saved, file, row, budget, seed, as_json)
