"""`redcomp drift`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..._tables.style import Style
from .. import options
from ..given import takes_style


@takes_style
def drift(
    model: options.Model,
    data: options.Data,
    *,
    train: Annotated[
        Path | None,
        Option(metavar="FILE", help="The training rows: test whether DATA can be told from them."),
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLS", help="Columns that are not features, if MODEL has no names.")
    ] = None,
    seed: options.Seed = options.DEFAULT_SEED,
    trust: options.Trust = None,
    style: Style,
    as_json: options.Json = False,
) -> None:
    """Show how each column of DATA differs from what a saved model was trained on."""
    options.check_one_pipe(data, "--train", train)

    from ..._model.storage.models import load
    from .comparing import compared
    from .showing import show

    show(compared(load(model, trust or ()), data, train, style, keep or (), seed), as_json)
