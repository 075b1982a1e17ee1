"""What the commands that train share: their options, declared once, and the reading of their files."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import options
from .roles import metadata_columns

if TYPE_CHECKING:
    from .._model.reduction import Reduction
    from .._tables import Dataset
    from ..plugin import Kind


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
    action: options.Action = None
    propensity: options.Propensity = None
    format: options.Format = None
    encoding: options.Encoding = None
    delimiter: options.Delimiter = None
    quote: options.Quote = None
    sheet: options.Sheet = None
    decimal: options.Decimal = None
    dates: options.Dates = None
    seed: options.Seed = options.DEFAULT_SEED
    jobs: options.Jobs = 1
    scheduler: options.Scheduler = None

    def __post_init__(self) -> None:
        if self.jobs == 0:
            raise ValueError("--jobs takes a count of at least 1, or -1 for every core")

    def read(self, kind: "Kind", test: Path | None = None) -> "tuple[Dataset, Dataset | None]":
        """The rows of DATA, and those of the test file if there is one."""
        from .._tables import Roles, Style, read_dataset, read_table

        short_forms = {
            "cost": self.cost,
            "group": self.group,
            "action": self.action,
            "propensity": self.propensity,
        }
        metadata = metadata_columns(kind, self.column or (), **short_forms)
        roles = Roles(
            self.target or (),
            self.labels,
            self.drop or (),
            self.categorical or (),
            self.weight,
            metadata,
            self.text or (),
            self.ids or (),
        )
        style = Style(
            self.format, self.encoding, self.delimiter, self.sheet, self.decimal, self.dates, self.quote
        )
        table = read_table(self.data, style, roles.target)
        train = read_dataset(table, roles, kind, targets_come_later=test is not None)
        if test is None:
            return train, None
        return train, read_dataset(read_table(test, style, train.targets or roles.target), roles, kind, train)

    def folds(self, kind: "Kind", data: "Dataset", n_folds: int) -> "Iterator[tuple[Dataset, Dataset]]":
        from .._model.prepared import rows_of
        from .._selection.cross_validation import split

        splits = split(kind, rows_of(data, data.columns), n_folds, self.seed)
        return ((data.take(train), data.take(test)) for train, test in splits)

    def model(self, pipeline: str) -> "Reduction":
        from .._model.reduction import Reduction

        return Reduction(pipeline, n_jobs=self.jobs, random_state=self.seed, verbose=sys.stderr.isatty())


def trains(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `Training` in place of the command's parameter `training`."""
    shared = inspect.signature(Training).parameters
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
