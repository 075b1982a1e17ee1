"""`redcomp audit`."""

from typing import TYPE_CHECKING

import typer

from .._present.figures import figure
from . import options
from .output import print_json, print_table, printable
from .scheduler import connected
from .training import Training, trains

if TYPE_CHECKING:
    from .._guarantees.audit import Audit

_BROKEN = 1
_SUB_PROBLEMS_SHOWN = 10


@trains
def audit(
    pipeline: options.Pipeline, training: Training, test: options.Test = None, as_json: options.Json = False
) -> None:
    """Check each stage's bound on held-out rows, and show where the loss arises.

    Without --test, a fifth of DATA is held out. The exit status is 1 if a bound fails.
    """
    from .._model.prepared import PreparedModel
    from .._present.plan import parse

    plan = parse(pipeline)
    train, held_out = training.read(plan.kind, test)
    declared = plan.kind.declare(train.y)
    if held_out is None:
        train, held_out = next(training.folds(plan.kind, train, options.DEFAULT_FOLDS))
    else:
        train = train.trainable(plan.kind)
    with connected(training.scheduler):
        fitted = PreparedModel.fit(training.model(pipeline), train, declared)
        found = fitted.model.stack_.audit(fitted.rows(held_out))
    if as_json:
        print_json(
            {
                "pipeline": str(plan),
                **vars(found),
                "stages": [stage._asdict() for stage in found.stages],
                "costliest": [sub_problem._asdict() for sub_problem in found.costliest],
                "n_rows": len(train),
                "n_test_rows": len(held_out),
                "seed": training.seed,
            }
        )
    else:
        print(f"{plan}\ntrained on {len(train):,} rows, audited on {len(held_out):,}\n")
        _print_report(found)
    if found.holds is False:
        raise typer.Exit(_BROKEN)


def _print_report(found: "Audit") -> None:
    rows = [
        (
            s.stage,
            f"{figure(s.loss)} {s.measure}",
            f"{figure(s.loss_below)} {s.measure_below}",
            figure(s.bound),
            {True: "yes", False: "FAILS", None: "unknown"}[s.holds],
        )
        for s in found.stages
    ]
    if rows:
        print_table(("stage", "loss above", "loss below", "bound", "holds"), rows)
        print()
    bound = "no bound" if found.bound is None else f"bound {figure(found.bound)}"
    verdict = {True: " Every bound holds.", False: " A bound FAILS.", None: ""}[found.holds]
    print(f"The whole stack: {found.measure} {figure(found.loss)}, {bound}.{verdict}")
    if found.unseen:
        print(f"Both include the {found.unseen:.1%} of test rows whose class training never saw.")
    if shown := found.costliest[:_SUB_PROBLEMS_SHOWN]:
        print(f"\nThe costliest sub-problems, of {len(found.costliest):,} with any loss:")
        for each in shown:
            print(printable(f"  {each} ({each.share:.1%} of the loss below {each.stage})"))
