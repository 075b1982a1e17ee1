"""`redcomp evaluate`."""

import sys
from typing import Any

from . import options
from .output import print_json, print_table
from .scheduler import connected


def evaluate(
    pipeline: options.Pipeline,
    data: options.Data,
    target: options.Target = None,
    labels: options.Labels = None,
    test: options.Test = None,
    cv: options.Folds = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    weight: options.Weight = None,
    cost: options.Cost = None,
    seed: options.Seed = options.DEFAULT_SEED,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Score a pipeline on a test file or by cross-validation."""
    if test is not None and cv is not None:
        raise ValueError("--test and --cv are two ways to score; keep one of the two")
    if jobs == 0:
        raise ValueError("--jobs takes a count of at least 1, or -1 for every core")

    from .._estimator import Reduction
    from .._evaluation import run_trial, split_into_folds, summarise
    from .._files import Roles, read_dataset, read_table
    from .._language import parse

    plan = parse(pipeline)
    kind = plan._kind
    metadata = {} if cost is None else {"cost": cost}
    roles = Roles(target or (), labels, drop or (), categorical or (), weight, metadata)
    train = read_dataset(read_table(data), roles, kind)
    held_out = None if test is None else read_dataset(read_table(test), roles, kind, like=train)
    splits = (
        split_into_folds(train, kind, cv or options.DEFAULT_FOLDS, seed)
        if held_out is None
        else [(train, held_out)]
    )
    model = Reduction(pipeline, n_jobs=jobs, random_state=seed, verbose=sys.stderr.isatty())
    declared = kind.declare(train.y)
    with connected(scheduler):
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
        "seed": seed,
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
            _figure(mean) + (f" ± {_figure(report['std'][name])}" if name in report["std"] else ""),
            "lower" if name in report["lower_is_better"] else "higher",
        )
        for name, mean in report["metrics"].items()
    ]
    print_table(("metric", "mean ± std" if report["n_folds"] else "value", "better"), rows)


def _figure(value: float) -> str:
    return f"{value:,.1f}" if abs(value) >= 1000 else f"{value:#.4g}"
