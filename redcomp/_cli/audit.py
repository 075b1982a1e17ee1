"""`redcomp audit`."""

from typing import TYPE_CHECKING

import typer

from . import options
from .given import Given, takes_given
from .output import is_model_file, print_json, print_table, printable, stated

if TYPE_CHECKING:
    from .._guarantees.audit import Audit

_BROKEN = 1
_SUB_PROBLEMS_SHOWN = 10


@takes_given()
def audit(
    pipeline: options.Pipeline, given: Given, test: options.Test = None, as_json: options.Json = False
) -> None:
    """Check each stage's bound on held-out rows, and show where the loss arises.

    Without --test, a fifth of DATA is held out. The exit status is 1 if a bound or a promise fails.
    """
    from .._present.plan import parse
    from .._selection.cross_validation import split
    from .fitting import fitted_on
    from .training import training_rows

    if is_model_file(pipeline):
        raise ValueError(
            f"audit trains its own model, so it takes a pipeline, not a model file; score {pipeline} with "
            "redcomp evaluate MODEL DATA, or check its bounds in Python with redcomp.audit(model, X, y)"
        )
    plan = parse(pipeline)
    with training_rows(given, plan.kind, test) as (train, held_out):
        declared, conventions = plan.kind.declare(train.y), plan.kind.conventions(train.y)
        if held_out is None:
            train, held_out = map(train.take, split(plan.kind, train, options.DEFAULT_FOLDS, given.seed)[0])
        else:
            train = train.trainable(plan.kind)
        fitted = fitted_on(given, pipeline, train, declared)
        n_held_out, held_out = len(held_out.X), fitted.stack_.auditable(held_out)
        found = fitted.stack_.audit(held_out)
    if as_json:
        print_json(
            {
                "pipeline": str(plan),
                **conventions,
                **vars(found),
                "stages": [stage._asdict() for stage in found.stages],
                "costliest": [sub_problem._asdict() for sub_problem in found.costliest],
                "promise": found.promise and found.promise._asdict(),
                "n_rows": len(train.X),
                "n_test_rows": len(held_out.X),
                "seed": given.seed,
            }
        )
    else:
        method = f"trained on {len(train.X):,} rows, audited on {len(held_out.X):,}"
        method += f" of {n_held_out:,}, which is what memory allows" * (n_held_out > len(held_out.X))
        print(plan, method, *stated(conventions), "", sep="\n")
        _print_report(found)
    if found.holds is False:
        raise typer.Exit(_BROKEN)


def _print_report(found: "Audit") -> None:
    from .._present.audits import AUDIT_HEADER, audit_rows, audit_summary

    if found.stages:
        print_table(AUDIT_HEADER, audit_rows(found))
        print()
    print(audit_summary(found))
    if found.unseen:
        print(f"Both include the {found.unseen:.1%} of test rows whose class training never saw.")
    if shown := found.costliest[:_SUB_PROBLEMS_SHOWN]:
        print(f"\nThe costliest sub-problems, of {len(found.costliest):,} with any loss:")
        for each in shown:
            print(printable(f"  {each} ({each.share:.1%} of the loss below {each.stage})"))
