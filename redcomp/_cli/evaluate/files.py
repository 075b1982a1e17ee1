"""`--predictions` and `--report`."""

import datetime
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ..._model.importance import column_importances
from ..._model.tested import Tested
from ..._present.sign_off import sign_off_page
from ..._selection.loading import sample_of
from ..._selection.pooling import Pool
from ..._tables.outputs import Output
from ..._tables.replacing import replacing
from ..._tables.writing import answer_columns, beside, class_columns
from ...plugin import Picture
from ...plugin._features import count_rows
from ..answers import answer_names
from ..bystanders import Bystanders
from ..given import Given
from ..messages import notes_so_far
from ..output import stated
from ..reader import schema_of
from .runs import Run

_SECONDS_TO_WEIGH_COLUMNS = 5.0
_PART_CELLS, _NAMES_SHOWN = 2_000_000, 30


def write_predictions(output: Output, run: Run, others: Bystanders) -> None:
    """In the order of the table, which `row` shows where some rows are in no fold."""
    folds = [trial.tested for trial in run.trials]
    answers = [dict(_answer_columns(run, fold)) for fold in folds]
    positions = np.concatenate([fold.rows.X for fold in folds])
    columns = [(name, np.concatenate([each[name] for each in answers])) for name in answers[0]]
    places = {} if others.files is None else {"file": others.files[positions]}
    places["row"] = others.lines[positions]
    if run.facts["n_folds"]:
        places["fold"] = np.repeat(np.arange(len(folds)) + 1, [len(fold.rows.X) for fold in folds])
    places = {_free(name, others.kept): values for name, values in places.items()}
    order, size = np.argsort(positions), max(1, _PART_CELLS // (len(columns) + len(others.kept)))
    with output.writing() as write:
        for chosen in np.split(order, np.arange(size, len(order), size)):
            kept = {name: values[chosen] for name, values in places.items()}
            kept |= {name: cells.take(positions[chosen]) for name, cells in others.kept.items()}
            write(output.part(beside(kept, [(name, values[chosen]) for name, values in columns])))


def _free(name: str, taken: Any) -> str:
    return _free(f"_{name}", taken) if name in taken else name


def _answer_columns(run: Run, fold: Tested) -> list[tuple[Any, Any]]:
    schema = schema_of(run.model)
    cells = fold.kind.write_cells(fold.answers["labels"], fold.encoding | {"spellings": schema.spellings})
    columns, names = answer_columns(cells, schema, fold.kind), answer_names(run.model, schema)
    for word, want in (("p", "probabilities"), ("score", "scores")):
        shape = np.shape(values := fold.answers.get(want))  # type: ignore[call-overload]
        if hasattr(run.model, "classes_") and shape and shape[1:] in ((), (len(names),)):
            return columns + class_columns(word, values, names, schema)
    return columns


def write_report(path: Path, run: Run, others: Bystanders, found: dict[str, Any], given: Given) -> None:
    first, kind = run.trials[0], run.plan.kind
    stack, rows = first.model.stack_, sample_of(kind, first.test, given.seed)[0]
    pool = Pool.of([trial.tested for trial in run.trials])
    review = list(pool.parts[0].judged(lambda *given: list(kind.review(*given))))
    pictures = [each for each in review if isinstance(each, Picture)]
    on_first = f"On {count_rows(rows.X):,} rows{' of the first fold' * bool(run.facts['n_folds'])}."
    if (own := stack.picture(rows)) and own.title not in [each.title for each in pictures]:
        pictures.append(own._replace(caption=f"{own.caption} {on_first}".strip()))
    facts = [*_facts(run, others, given), *(each for each in review if isinstance(each, str))]
    if review and (n_reviewed := len(pool.parts[0].rows.X)) < pool.n_rows:
        facts.append(
            f"Classes and pictures are of {n_reviewed:,} rows, whose folds trained on the same classes."
        )
    shuffled = rows if run.model is first.model else run.rows
    matter = None
    if count_rows(rows.X) > 1 and not run.schema.has_tokens:
        matter = column_importances(
            run.model, shuffled, seconds=_SECONDS_TO_WEIGH_COLUMNS, seed=given.seed, origins=others.origins
        )
    classes = getattr(first.model, "classes_", None)
    n_classes = len(classes) if isinstance(classes, np.ndarray) and not kind.fixed_classes else None
    title = f"{Path(found['model']).name if 'model' in found else kind.name} on {given.data.name}"
    audit = stack.audit(rows)
    page = sign_off_page(
        title, found, facts, pictures, matter, run.plan, n_classes, audit, on_first, notes_so_far()
    )
    with replacing(path) as file:
        file.write(page.encode())


def _facts(run: Run, others: Bystanders, given: Given) -> Iterator[str]:
    schema = run.schema
    yield f"{run.method[0].upper()}{run.method[1:]}." if "model" not in run.facts else f"{run.method}."
    if "model" in run.facts and run.facts["n_rows"]:
        yield f"The model learned from {run.facts['n_rows']:,} rows."
    if schema.targets:
        yield f"It predicts {_listed(schema.targets)} from {len(schema.features):,} columns."
    roles = schema.roles | {"weight": given.weight, "group": given.group, "time": given.time}
    if named := [f"{role} in {name}" for role, name in roles.items() if name]:
        yield f"Other columns: {', '.join(named)}."
    ids = [name for name in others.unused if name in schema.ids]
    dropped = [name for name in others.unused if name not in ids]
    yield f"Dropped: {_listed(dropped) or 'no column'}." + f" Set aside as ids: {_listed(ids)}." * bool(ids)
    yield from (f"{line[0].upper()}{line[1:]}." for line in stated(run.conventions))
    yield f"Seed {given.seed}; redcomp {version('redcomp')}; {datetime.date.today()}."


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if names[_NAMES_SHOWN:] else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
