"""`redcomp evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .. import options
from ..given import Given, takes_given
from ..output import check_destination, check_distinct, check_page_destination, is_model_file, note


@takes_given()
def evaluate(
    pipeline: options.PipelineOrModel,
    given: Given,
    test: options.Test = None,
    cv: options.Folds = None,
    by: Annotated[list[str] | None, Option(metavar="COLS", help="Also score each slice of these.")] = None,
    resamples: Annotated[
        int | None, Option(metavar="N", min=0, max=10**5, help="For bootstrap intervals; 0 for none.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write the scored rows' answers, beside ids and targets.")
    ] = None,
    keep: options.Keep = None,
    verbatim: options.Verbatim = False,
    report: options.Report = None,
    trust: options.Trust = None,
    as_json: options.Json = False,
) -> None:
    """Score a pipeline on a test file or by cross-validation, or a saved model on DATA."""
    is_saved = is_model_file(pipeline)
    inputs = [given.data, *filter(None, [test]), *[Path(pipeline)] * is_saved]
    if predictions == Path("-"):
        raise ValueError("--predictions takes a file, since the scores go to standard output")
    if predictions is not None:
        check_destination("--predictions", predictions, *inputs)
    elif keep:
        raise ValueError("--keep copies columns into the file of --predictions; name that file")
    check_page_destination(report, *inputs)
    check_distinct({"--predictions": predictions, "--report": report})
    if is_saved:
        _refuse_for_saved(given, test=test, cv=cv)
    options.check_one_way(test, cv)

    from ..._selection.pooling import RESAMPLES
    from ..._tables.outputs import Output
    from ..bystanders import Bystanders
    from .files import write_predictions, write_report
    from .findings import findings, show
    from .runs import of_pipeline, of_saved

    if resamples is None:
        resamples = RESAMPLES if is_saved or by or report else 0
    output = predictions and Output(predictions, verbatim)
    others = Bystanders(by or (), keep or (), copies=output is not None)
    with (
        of_saved(Path(pipeline), trust or (), given, others)
        if is_saved
        else of_pipeline(
            pipeline, given, test, cv, others, keeps_answers=bool(resamples or by or output or report)
        )
    ) as run:
        if output:  # the files come first, so that a closed pipe cannot cost them
            write_predictions(output, run, others)
        found = findings(run, others, resamples, given.seed)
        if report is not None:
            write_report(report, run, others, found, given)
    show(found, run, as_json)
    for path, what in ((predictions, "answers"), (report, "report")):
        if path is not None:
            note(f"wrote the {what} to {path}")


def _refuse_for_saved(given: Given, **others: Any) -> None:
    """What only a fit could act on."""
    own = ("labels", "drop", "categorical", "text", "time", "label_separator")
    for name, value in ({name: getattr(given, name) for name in own} | others).items():
        if value is not None:
            option = f"--{name.replace('_', '-')}"
            raise ValueError(f"{option} is for fitting a pipeline; a saved model is scored as it is")
    if given.scheduler is not None:
        raise ValueError("a saved model is scored in this process; leave out --scheduler")
