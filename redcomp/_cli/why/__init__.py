"""`redcomp why`."""

from typing import Annotated, Any

from typer import Option

from ..._tables.files import is_many
from .. import options
from ..given import Given, takes_given


@takes_given("target", "column", "weight", "seed", "memory")
def why(
    model: options.Model,
    given: Given,
    row: Annotated[
        int | None, Option(metavar="N", help="Explain this row's answer: the row on line N of a text file.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLS", help="Columns that are not features, to show with --row.")
    ] = None,
    budget: Annotated[float, Option(metavar="SECONDS", help="Bound the work on the columns.")] = 20,
    jobs: options.JobsOrSaved = None,
    trust: options.Trust = None,
    as_json: options.Json = False,
) -> None:
    """Show which columns matter to a saved model, or how it answers one row.

    With --row, it shows what each stage asked and answered, and the columns that moved that answer most.
    """
    if not budget > 0:
        raise ValueError(f"--budget takes a number of seconds above 0, but got {budget:g}")

    from ..._model.storage.models import load
    from ..._model.swapping import last_step
    from ..bystanders import Bystanders
    from ..opening import progress
    from ..reader import ModelReader
    from ..room import room_for_rows
    from ..saved import read_file
    from .columns import show_columns
    from .row import show_row

    saved = load(model, trust or ())
    if jobs is not None:
        last_step(saved).set_params(n_jobs=jobs)
    reader = ModelReader(saved, given.style)
    reader.require_names("why")
    if row is not None and is_many(given.data):
        raise ValueError(f"--row is a line of one file, so name that file in place of {given.data}")
    targets: Any = "welcome" if row is None else "ignored"
    with room_for_rows(given.memory, None) as room:
        with progress("Reading"):
            file = read_file(reader, given, Bystanders(keep=keep or ()), room, targets=targets)
        if row is None:
            show_columns(saved, file, budget, given.seed, as_json)
        else:
            show_row(saved, file, row, budget, given.seed, as_json)
