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
    from .._model.inputs import Rows
    from .._model.reduction import Reduction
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
    header: options.Header = None
    label_separator: options.LabelSeparator = None
    sheet: options.Sheet = None
    decimal: options.Decimal = None
    dates: options.Dates = None
    seed: options.Seed = options.DEFAULT_SEED
    jobs: options.Jobs = 1
    scheduler: options.Scheduler = None

    def __post_init__(self) -> None:
        if self.jobs == 0:
            raise ValueError("--jobs takes a count of at least 1, or -1 for every core")

    def read(self, kind: "Kind", test: Path | None = None) -> "tuple[Rows, Rows | None]":
        """The rows of DATA, and those of the test file if there is one."""
        import pyarrow

        from .._model.inputs import Rows
        from .._tables.dataset import Roles, read_dataset
        from .._tables.reading import read_table
        from .._tables.style import Style
        from .._tables.table import Request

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
            self.label_separator,
        )
        style = Style(
            self.format,
            self.encoding,
            self.delimiter,
            self.sheet,
            self.decimal,
            self.dates,
            self.quote,
            self.header,
        )
        used = [*roles.metadata.values(), *filter(None, [self.weight])]
        request = Request(roles.target, used=used, dropped=roles.drop)
        train = read_dataset(
            read_table(self.data, style, request), roles, kind, targets_come_later=test is not None
        )
        pyarrow.default_memory_pool().release_unused()  # Arrow would keep the file's room for itself
        if test is None:
            return Rows(*train[:4]), None
        schema = train.columns.schema
        request = Request(schema.targets or roles.target, [*used, *schema.features], None)
        return Rows(*train[:4]), Rows(*read_dataset(read_table(test, style, request), roles, kind, train)[:4])

    def folds(self, kind: "Kind", rows: "Rows", n_folds: int) -> "Iterator[tuple[Rows, Rows]]":
        from .._selection.cross_validation import split

        return ((rows.take(train), rows.take(test)) for train, test in split(kind, rows, n_folds, self.seed))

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
