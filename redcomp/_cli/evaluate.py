"""`redcomp evaluate`."""

from typing import Any

from .._wording import figure
from . import options
from .output import print_json, print_table
from .scheduler import connected
from .training import Training, trains


@trains
def evaluate(
    pipeline: options.Pipeline,
    training: Training,
    test: options.Test = None,
    cv: options.Folds = None,
    as_json: options.Json = False,
) -> None:
    """Score a pipeline on a test file or by cross-validation."""
    if test is not None and cv is not None:
        raise ValueError("--test and --cv are two ways to score; keep one of the two")

    from .._evaluation import run_trial, split_into_folds, summarise
    from .._language import parse

    plan = parse(pipeline)
    kind = plan._kind
    train, held_out = training.read(kind, test)
    splits = (
        split_into_folds(train, kind, cv or options.DEFAULT_FOLDS, training.seed)
        if held_out is None
        else [(train, held_out)]
    )
    model = training.model(pipeline)
    declared = kind.declare(train.y)
    with connected(training.scheduler):
        trials = [run_trial(model, *split, declared) for split in splits]
    means, deviations = summarise(trials)
    report = {
        "pipeline": str(plan),
        "metrics": means,
        "std": deviations,
        "lower_is_better": [name for name in means if name in kind.losses],
        "targets": train.targets,
        "n_rows": len(train),
        "n_test_rows": None if held_out is None else len(held_out),
        "n_folds": len(trials) if held_out is None else None,
        "seed": training.seed,
        "fit_seconds": sum(trial.fit_seconds for trial in trials),
        "score_seconds": sum(trial.score_seconds for trial in trials),
    }
    (print_json if as_json else _print_report)(report)


def _print_report(report: dict[str, Any]) -> None:
    if report["n_folds"]:
        method = f"{report['n_folds']}-fold cross-validation on {report['n_rows']:,} rows"
    else:
        method = f"trained on {report['n_rows']:,} rows, scored on {report['n_test_rows']:,}"
    print(f"{report['pipeline']}\n{method}; fitting took {report['fit_seconds']:.1f} s\n")
    rows = [
        (
            name,
            figure(mean) + (f" ± {figure(report['std'][name])}" if name in report["std"] else ""),
            "lower" if name in report["lower_is_better"] else "higher",
        )
        for name, mean in report["metrics"].items()
    ]
    print_table(("metric", "mean ± std" if report["n_folds"] else "value", "better"), rows)
