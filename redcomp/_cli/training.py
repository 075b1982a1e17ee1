"""What the commands that train share: their options, declared once, and the reading of their files."""

import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import options
from .roles import metadata_columns

if TYPE_CHECKING:
    from .._model.inputs import Rows
    from .._model.reduction import Reduction
    from .._selection.cross_validation import Trial
    from .._tables.dataset import Dataset, Roles
    from .._tables.style import Style
    from .._tables.table import Table
    from ..plugin import Kind
    from .bystanders import Bystanders
    from .room import Room

_STYLE = ("format", "encoding", "delimiter", "sheet", "decimal", "dates", "quote", "header")


@dataclass(frozen=True)
class Training:
    """Each field is an argument or option of every command marked with `trains`."""

    data: options.Data
    target: options.Target = None
    labels: options.Labels = None
    drop: options.Drop = None
    categorical: options.Categorical = None
    text: options.Text = None
    ids: options.Ids = None
    weight: options.Weight = None
    column: options.Column = None
    cost: options.Cost = None
    group: options.Group = None
    time: options.Time = None
    action: options.Action = None
    propensity: options.Propensity = None
    format: options.Format = None
    encoding: options.Encoding = None
    delimiter: options.Delimiter = None
    quote: options.Quote = None
    header: options.Header = None
    label_separator: options.LabelSeparator = None
    sheet: options.Sheet = None
    decimal: options.Decimal = None
    dates: options.Dates = None
    seed: options.Seed = options.DEFAULT_SEED
    jobs: options.Jobs = 1
    scheduler: options.Scheduler = None
    memory: options.Memory = None

    def __post_init__(self) -> None:
        if self.jobs == 0:
            raise ValueError("--jobs takes a count of at least 1, or -1 for every core")

    @contextmanager
    def reading(
        self,
        kind: "Kind",
        test: Path | None = None,
        *,
        spare_bytes: int = 0,
        others: "Bystanders | None" = None,
    ) -> "Iterator[tuple[Rows, Rows | None]]":
        """The rows of DATA, and those of any test file. Inside, --scheduler and --memory hold.

        Of --memory, `spare_bytes` are kept for code that the command will load.
        """
        from .opening import progress
        from .room import room_for_rows

        with room_for_rows(self.memory, self.scheduler, self.jobs, spare_bytes) as room:
            with progress("Reading"):
                rows = self._read(room, kind, test, others)
            yield rows

    @property
    def style(self) -> "Style":
        from .._tables.style import Style

        return Style(**{name: getattr(self, name) for name in _STYLE})

    def fold_group(self, kind: "Kind") -> str | None:
        """The column in --group, if the kind itself has no use for it."""
        return None if _takes_groups(kind) else self.group

    def roles(self, kind: "Kind") -> "Roles":
        from .._tables.dataset import Roles

        short_forms = {
            "cost": self.cost,
            "group": self.group if _takes_groups(kind) else None,
            "action": self.action,
            "propensity": self.propensity,
        }
        return Roles(
            self.target or (),
            self.labels,
            self.drop or (),
            self.categorical or (),
            self.weight,
            metadata_columns(kind, self.column or (), **short_forms),
            self.text or (),
            self.ids or (),
            self.label_separator,
        )

    def _read(
        self, room: "Room", kind: "Kind", test: Path | None, others: "Bystanders | None"
    ) -> "tuple[Rows, Rows | None]":
        import pyarrow

        from .._model.inputs import Rows
        from .._tables.dataset import read_dataset
        from .._tables.partitions import Parts
        from .._tables.table import Request, matching
        from .opening import open_data

        fold_group = self.fold_group(kind)
        roles, style = self.roles(kind), self.style
        used = [*roles.metadata.values(), *filter(None, [self.weight])]
        wanted = others.wanted if others else []
        dividing = [*filter(None, [fold_group, self.time])]
        request = Request(roles.target, [*used, *dividing, *wanted], roles.drop)
        data = open_data(room, self.data, style, request)
        table = data.head if isinstance(data, Parts) else data
        self._refuse_as_targets(table, fold_group, self.target or ())
        apart = replace(roles, drop=[*roles.drop, table.find(fold_group)]) if fold_group else roles
        also = [*map(table.find, dividing), *table.select([*roles.ids, *wanted * (test is None)])]
        train = read_dataset(data, apart, kind, targets_come_later=test is not None, also=also)
        assert train.table is not None
        rows = self._with_fold_columns(Rows(*train[:4]), train.table, fold_group)
        if not kind.takes_weights and (fold_group or self.time):
            option, new = ("--group", "new groups") if fold_group else ("--time", "later rows")
            warnings.warn(
                f"{kind.name} calibrates on rows drawn at random, whatever {option} says, so its promise "
                f"may not hold for {new}; redcomp audit with {option} tests that",
                stacklevel=2,
            )

        def read_others(scored: "Dataset") -> None:
            if others and scored.table:
                schema = scored.columns.schema
                others.read(scored.table, schema, schema.targets, [*used, *dividing])

        if test is None:
            read_others(train)
        train = train._replace(table=None)
        del table, data
        pyarrow.default_memory_pool().release_unused()  # Arrow would keep the file's room for itself
        if test is None:
            return rows, None
        schema = train.columns.schema
        wanted = [*wanted, *schema.ids] if others and others.copies else wanted
        request = Request(schema.targets or roles.target, [*used, *schema.features, *wanted], None)
        data = open_data(room, test, style, request)
        names = (data.head if isinstance(data, Parts) else data).names
        held_out = read_dataset(data, roles, kind, train, also=sorted(matching(names, wanted)))
        read_others(held_out)
        return rows, Rows(*held_out[:4])

    def _with_fold_columns(self, rows: "Rows", table: "Table", group: str | None) -> "Rows":
        from .._tables.fold_columns import read_groups, read_moments, read_names

        self._refuse_as_targets(table, group, rows.X.schema.targets)
        ids = [name for name in table.select(self.ids or ()) if name in table.columns]
        return rows._replace(
            groups=None if group is None else read_groups(table, table.find(group)),
            times=None if self.time is None else read_moments(table, table.find(self.time), rows.X.schema),
            ids={name: read_names(table, name) for name in ids},
        )

    def _refuse_as_targets(self, table: "Table", group: str | None, targets: Sequence[str]) -> None:
        named = {table.find(target) for target in targets if table.has(target)}
        for role, name in {"group": group, "time": self.time}.items():
            if name is not None and table.find(name) in named:
                raise ValueError(f"column {table.find(name)!r} cannot be both a target and the {role}")

    def folds(self, kind: "Kind", rows: "Rows", n_folds: int) -> "Iterator[tuple[Rows, Rows]]":
        from .._selection.cross_validation import split

        return ((rows.take(train), rows.take(test)) for train, test in split(kind, rows, n_folds, self.seed))

    def trials(
        self, pipeline: str, kind: "Kind", train: "Rows", held_out: "Rows | None", n_folds: int | None
    ) -> "Iterator[Trial]":
        """One on the held-out rows, or else one for each fold. Notes on leaks come first."""
        from .._selection.cross_validation import run_folds, run_trial, split
        from .._selection.hazards import hazards, overlap

        splits = split(kind, train, n_folds or options.DEFAULT_FOLDS, self.seed) if held_out is None else []
        copies = None if held_out is None else overlap(kind, train, held_out)
        for note in filter(None, [*hazards(kind, train, splits, self.seed), copies]):
            warnings.warn(note, stacklevel=1)
        if held_out is None:
            yield from run_folds(self.model(pipeline), kind, train, splits)
        else:
            yield run_trial(self.model(pipeline), train.trainable(kind), held_out, kind.declare(train.y))

    def method(self, train: "Rows", held_out: "Rows | None", n_folds: int) -> str:
        if held_out is not None:
            return f"trained on {len(train.X):,} rows, scored on {len(held_out.X):,}{self.weighting}"
        forwards = "" if train.times is None else ", forwards in time"
        return f"{n_folds}-fold cross-validation on {len(train.X):,} rows{forwards}{self.weighting}"

    @property
    def weighting(self) -> str:
        """Said wherever a score's method is, since a weighted score and a plain one do not compare."""
        return f", weighted by {self.weight}" if self.weight else ""

    def refuse_for_saved(self, **others: Any) -> None:
        """What only a fit could act on."""
        own = ("labels", "drop", "categorical", "text", "time", "label_separator")
        for name, value in ({name: getattr(self, name) for name in own} | others).items():
            if value is not None:
                option = f"--{name.replace('_', '-')}"
                raise ValueError(f"{option} is for fitting a pipeline; a saved model is scored as it is")
        if self.scheduler is not None:
            raise ValueError("a saved model is scored in this process; leave out --scheduler")

    def model(self, pipeline: str) -> "Reduction":
        from .._model.reduction import Reduction

        # A clone that is fitted on a frame then reads its columns alike.
        named = {"categorical": self.categorical, "text": self.text, "id": self.ids, "drop": self.drop}
        prepare = {key: names for key, names in named.items() if names} or True
        return Reduction(
            pipeline, n_jobs=self.jobs, random_state=self.seed, verbose=sys.stderr.isatty(), prepare=prepare
        )

    def fit(self, pipeline: str, rows: "Rows", declared: dict[str, Any]) -> "Reduction":
        return self.model(pipeline).fit(rows.X, rows.y, rows.weight, **rows.metadata, **declared)


def _takes_groups(kind: "Kind") -> bool:
    from .._tables.dataset import option_for

    return "group" in map(option_for, kind.metadata)


def trains_without(*unused: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return functools.partial(trains, unused=unused)


def reads(*further: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """For a command that fits nothing: DATA, the options that say how it is written, and these."""
    kept = {"data", *_STYLE, *further}
    return trains_without(*(each.name for each in fields(Training) if each.name not in kept))


def trains(command: Callable[..., None], unused: Sequence[str] = ()) -> Callable[..., None]:
    """Show Typer the fields of `Training` in place of the command's parameter `training`."""
    shared = {
        name: each for name, each in inspect.signature(Training).parameters.items() if name not in unused
    }
    parameters = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for own in inspect.signature(command, eval_str=True).parameters.values()
        for each in (shared.values() if own.name == "training" else [own])
    ]

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        training = Training(**{name: values.pop(name) for name in shared})
        command(training=training, **values)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded
