"""`redcomp why`."""

from typing import Annotated, Any

from typer import Option

from ..._tables.files import is_many
from .. import options
from ..training import Training, reads


@reads("target", "column", "weight", "seed")
def why(
    model: options.Model,
    training: Training,
    row: Annotated[
        int | None, Option(metavar="N", help="Explain this row's answer: the row on line N of a text file.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLS", help="Columns that are not features, to show with --row.")
    ] = None,
    budget: Annotated[float, Option(metavar="SECONDS", help="Bound the work on the columns.")] = 20,
    trust: options.Trust = None,
    as_json: options.Json = False,
) -> None:
    """Show which columns matter to a saved model, or how it answers one row.

    With --row, it shows what each stage asked and answered, and the columns that moved that answer most.
    """
    if not budget > 0:
        raise ValueError(f"--budget takes a number of seconds above 0, but got {budget:g}")

    from ..._model.storage.models import load
    from ..answers import preparation_and_schema
    from ..bystanders import Bystanders
    from ..saved import read_file
    from .columns import show_columns
    from .row import show_row

    saved = load(model, trust or ())
    if preparation_and_schema(saved)[1].has_tokens:
        raise ValueError(
            "this model knows its features only by their hashes, so why cannot name them; "
            "make it with fit, which keeps their names"
        )
    if row is not None and is_many(training.data):
        raise ValueError(f"--row is a line of one file, so name that file in place of {training.data}")
    targets: Any = "welcome" if row is None else "ignored"
    file = read_file(saved, training, Bystanders(keep=keep or ()), targets=targets)
    if row is None:
        show_columns(saved, file, budget, training.seed, as_json)
    else:
        show_row(saved, file, row, budget, training.seed, as_json)
