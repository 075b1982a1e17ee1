"""The scores of a run, with their intervals and slices, as JSON and as text."""

import itertools
from typing import Any

from ..._present.scores import metric_cells, slice_cells, when_made
from ..._selection.cross_validation import summarise
from ..._selection.pooling import Pool
from ...plugin._scheduler import watcher
from ..bystanders import Bystanders
from ..opening import progress
from ..output import one_line, print_json, print_table, printable, stated
from .runs import Run


def findings(run: Run, others: Bystanders, n_resamples: int, seed: int) -> dict[str, Any]:
    kind = run.plan.kind
    means, deviations = summarise(kind, [trial.metrics for trial in run.trials])
    found = {
        "pipeline": str(run.plan),
        **run.conventions,
        "metrics": means,
        "std": deviations,
        "intervals": None,
        "slices": [],
        "lower_is_better": [name for name in means if name in kind.losses],
        "targets": run.schema.targets,
        **run.facts,
        "seed": seed,
        "score_seconds": sum(trial.predict_time for trial in run.trials),
    }
    if not (n_resamples or others.slices):
        return found
    whole = Pool.of([trial.tested for trial in run.trials])
    slices = [(column, *each) for column, cells in others.slices.items() for each in whole.slices(*cells)]
    with progress("Resampling"):
        tell, done = watcher.get() or (lambda done, total: None), itertools.count(1)

        def intervals(pool: Pool, metrics: dict[str, float]) -> dict[str, tuple[float, float]]:
            total = n_resamples * (1 + len(slices))
            return pool.intervals(metrics, n_resamples, seed, lambda: tell(next(done), total))

        found["intervals"] = intervals(whole, means) if n_resamples else None
        for column, value, pool in slices:
            metrics = pool.metrics()
            own = {"n_rows": pool.n_rows, "metrics": metrics, "intervals": intervals(pool, metrics)}
            found["slices"].append({"column": column, "value": value, **own})
    return found


def show(found: dict[str, Any], run: Run, as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    took = f"; fitting took {found['fit_seconds']:.1f} s" if "fit_seconds" in found else ""
    print(printable(found["pipeline"]), one_line(run.method + took), *stated(run.conventions), "", sep="\n")
    print_table(*metric_cells(found))
    if "when_made" in found:
        print("", one_line(when_made(found)), sep="\n")
    for column in dict.fromkeys(each["column"] for each in found["slices"]):
        header, rows = slice_cells(found, column, in_full=False)
        print()
        print_table(list(map(one_line, header)), (list(map(one_line, row)) for row in rows))
