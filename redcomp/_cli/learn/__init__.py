"""`redcomp learn`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from .. import options
from ..given import Given, takes_given
from ..output import check_model_destination, print_json, print_table
from ..process import importing


@takes_given(but=("group", "time", "scheduler", "memory"))
def learn(
    pipeline: options.Pipeline,
    given: Given,
    output: options.NewModel,
    passes: Annotated[int | None, Option(metavar="N", min=1, help="Go through DATA N times.")] = None,
    resume: Annotated[Path | None, Option(metavar="MODEL", help="Go on from this model.")] = None,
    bits: Annotated[
        int | None, Option(metavar="N", min=1, max=30, help="Hash into 2^N columns; N is 18 if left out.")
    ] = None,
    interactions: Annotated[
        list[str] | None,
        Option(metavar="A*B", help="Add the products of two columns or namespaces; '* * *' for all pairs."),
    ] = None,
    checkpoint: Annotated[float, Option(metavar="SECONDS", min=0, help="Save this often.")] = 60,
    test: Annotated[Path | None, Option(metavar="FILE", help="Score the final model on this file.")] = None,
    trust: options.Trust = None,
    as_json: options.Json = False,
) -> None:
    """Learn from DATA as a stream, in bounded memory. DATA may be - for standard input.

    Each batch of rows is answered before it is learned, which gives the progressive loss.
    """
    check_model_destination(output, given.data, *filter(None, [test]))
    options.check_one_pipe(given.data, "--test", test)
    with importing():  # the first rows bring their reader's imports too
        from ..._plan.resolve import resolve
        from ..._plan.streaming import check_streams
        from ..._present.figures import figure
        from ..._tables.files import find_files
        from .learning import Learning
        from .settings import Settings
        from .starting import start

        check_streams(plan := resolve(pipeline))
        if test is not None and str(test) != "-":
            for file in find_files(test):
                file.path.stat()  # better to miss it now than after hours of learning
        began, settings = time.perf_counter(), Settings(given, bits, interactions, passes)
        model, feed = start(pipeline, plan, settings, resume, trust or ())
        if test is not None:
            feed.check_test_fits(test)
    stack, n_before = model.stack_, model.stack_.n_rows
    place = Learning(model, feed, output, checkpoint).run()
    seconds = time.perf_counter() - began
    metrics = None if test is None else stack.metrics(feed.test_rows(test), n_jobs=given.jobs)
    report = {
        "pipeline": str(plan),
        "model": str(output),
        "targets": feed.schema.targets,
        "columns": feed.schema.features,
        "n_rows": stack.n_rows - n_before,
        "n_rows_in_all": stack.n_rows,
        "passes": feed.place.n_passes,
        "loss": plan.kind.stream_loss_name,
        "progressive_loss": place.progressive_loss,
        "metrics": metrics,
        "seed": model.random_state,
        "fit_seconds": seconds,
    }
    if as_json:
        print_json(report)
        return
    print(plan, f"learned {report['n_rows']:,} rows in {seconds:.1f} s; saved as {output}", sep="\n")
    if place.progressive_loss is not None:
        print(f"progressive {plan.kind.stream_loss_name}: {figure(place.progressive_loss)}")
    if metrics:
        print()
        better = {name: "lower" if name in plan.kind.losses else "higher" for name in metrics}
        print_table(
            ("metric", f"on {test}", "better"), [(n, figure(v), better[n]) for n, v in metrics.items()]
        )
