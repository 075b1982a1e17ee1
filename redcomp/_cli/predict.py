"""`redcomp predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from .._tables.style import Style
from . import options
from .given import takes_style
from .messages import notes_so_far
from .output import check_destination, print_json


@takes_style
def predict(
    model: options.Model,
    data: options.Data,
    *,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write .csv, .csv.gz, .parquet or .xlsx.")
    ] = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    scores: Annotated[
        bool,
        Option("--scores", help="Add each answer's expected cost where that is known, or else the scores."),
    ] = False,
    also: Annotated[
        list[str] | None,
        Option(
            metavar="WORD=VALUES", help="Add a further answer of the model's kind, a column for each value."
        ),
    ] = None,
    choose: Annotated[
        bool, Option("--choose", help="Explore: draw each row's action, and write it with its propensity.")
    ] = False,
    seed: Annotated[
        int | None, Option(metavar="N", min=0, max=2**32 - 1, help="Seeds --choose; fresh draws if left out.")
    ] = None,
    keep: options.Keep = None,
    column: options.Column = None,
    verbatim: options.Verbatim = False,
    trust: options.Trust = None,
    style: Style,
    jobs: options.JobsOrSaved = None,
    scheduler: options.Scheduler = None,
    memory: options.Memory = None,
    as_json: options.Json = False,
) -> None:
    """Write a saved model's prediction for each row of DATA: as CSV, unless -o names another format.

    With -o, --json tells what was written.
    """
    output = None if output == Path("-") else output
    if output is not None:
        check_destination("-o", output, model, data)
    elif as_json:
        raise ValueError("--json tells what was written to -o FILE; name that file, or leave out --json")
    if seed is not None and not choose:
        raise ValueError("--seed is for the draws of --choose; predictions need none")
    if choose and scheduler:
        raise ValueError("--choose draws for the rows in their order, so it takes no --scheduler")

    from numpy.random import RandomState

    from .._model.storage.models import load
    from .._model.swapping import last_step
    from .._tables.outputs import Output
    from .answering import answers_for
    from .answers import Answerer
    from .opening import progress
    from .reader import ModelReader
    from .room import room_for_rows

    destination = Output(output, verbatim)
    saved = load(model, trust or ())
    if proba and not hasattr(saved, "predict_proba"):
        raise ValueError(f"the pipeline of {model} gives no probabilities; leave out --proba")
    if scores and not hasattr(saved, "decision_function"):
        raise ValueError(f"the pipeline of {model} gives no scores; leave out --scores")
    if choose and not hasattr(saved, "choose"):
        raise ValueError(
            f"the pipeline of {model} does not explore; put explore in it, or leave out --choose"
        )
    if jobs is not None:
        last_step(saved).set_params(n_jobs=jobs)
    answerer = Answerer(
        saved,
        ModelReader(saved, style),
        keep or (),
        column or (),
        proba=proba,
        scores=scores,
        also=also or (),
        output=destination,
        choose=RandomState(seed) if choose else None,
    )
    has_bar = output is not None or not sys.stdout.isatty()  # it would get among the answers
    n_rows, names = 0, []
    with (
        room_for_rows(memory, scheduler) as room,
        progress("Answering", enabled=has_bar),
        destination.writing() as write,
    ):
        for answered in answers_for(answerer, data, room):
            write(answered.part)
            n_rows, names = n_rows + answered.n_rows, answered.part.names
    if as_json:
        about = {"pipeline": str(last_step(saved).stack_.plan), "model": str(model), "file": str(output)}
        print_json(about | {"columns": names, "n_rows": n_rows, "notes": notes_so_far()})
