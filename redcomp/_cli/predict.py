"""`redcomp predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from . import options
from .output import check_destination


def predict(
    model: options.Model,
    data: options.NewData,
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
    format: options.Format = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    quote: options.Quote = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    dates: options.Dates = None,
    scheduler: options.Scheduler = None,
    memory: options.Memory = None,
) -> None:
    """Write a saved model's prediction for each row of DATA: as CSV, unless -o names another format."""
    output = None if output == Path("-") else output
    if output is not None:
        check_destination("-o", output, model, data)

    if seed is not None and not choose:
        raise ValueError("--seed is for the draws of --choose; predictions need none")
    if choose and scheduler:
        raise ValueError("--choose draws for the rows in their order, so it takes no --scheduler")

    from numpy.random import RandomState

    from .._model.storage.models import load
    from .._tables.outputs import Output
    from .._tables.style import Style
    from .answering import answers_for
    from .answers import Answerer
    from .opening import progress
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
    style = Style(format, encoding, delimiter, sheet, decimal, dates, quote, header)
    answerer = Answerer(
        saved,
        keep or (),
        column or (),
        proba=proba,
        scores=scores,
        also=also or (),
        output=destination,
        choose=RandomState(seed) if choose else None,
    )
    has_bar = output is not None or not sys.stdout.isatty()  # it would get among the answers
    with (
        room_for_rows(memory, scheduler) as room,
        progress("Answering", enabled=has_bar),
        destination.writing() as write,
    ):
        for answered in answers_for(answerer, data, style, room):
            write(answered.part)
