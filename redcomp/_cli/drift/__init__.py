"""`redcomp drift`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .. import options


def drift(
    model: options.Model,
    data: options.NewData,
    train: Annotated[
        Path | None,
        Option(metavar="FILE", help="The training rows: test whether DATA can be told from them."),
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLS", help="Columns that are not features, if MODEL has no names.")
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", min=0, max=2**32 - 1, help="Seeds the samples and the models.")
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
    """Show how each column of DATA differs from what a saved model was trained on."""
    if train == data == Path("-"):
        raise ValueError("DATA and --train cannot both be standard input")

    from ..._model.storage.models import load
    from ..._tables.style import Style
    from .comparing import compared
    from .showing import show

    style = Style(format, encoding, delimiter, sheet, decimal, dates, quote, header)
    show(compared(load(model, trust or ()), data, train, style, keep or (), seed), as_json)
