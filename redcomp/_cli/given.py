"""Sets of options that commands share, declared once, and the decorators that show them to Typer."""

import functools
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from inspect import Parameter
from typing import TYPE_CHECKING, Any

from .._tables.style import Style
from . import options
from .roles import metadata_columns

if TYPE_CHECKING:
    from .._tables.dataset import Roles
    from ..plugin import Kind

Command = Callable[..., None]

_FILE_OPTIONS = {
    "format": options.Format,
    "encoding": options.Encoding,
    "delimiter": options.Delimiter,
    "quote": options.Quote,
    "header": options.Header,
    "sheet": options.Sheet,
    "decimal": options.Decimal,
    "dates": options.Dates,
}


@dataclass(frozen=True)
class Given:
    """DATA, what its columns are for, and the room to work in. Each field is an argument or option."""

    data: options.Data
    target: options.Target = None
    labels: options.Labels = None
    label_separator: options.LabelSeparator = None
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
    style: Style = field(default_factory=Style)
    seed: options.Seed = options.DEFAULT_SEED
    jobs: options.Jobs = 1
    scheduler: options.Scheduler = None
    memory: options.Memory = None

    @property
    def weighting(self) -> str:
        """Said wherever a score's method is, since a weighted score and a plain one do not compare."""
        return f", weighted by {self.weight}" if self.weight else ""

    def fold_group(self, kind: "Kind") -> str | None:
        """The column in --group, if the kind itself has no use for it."""
        from .._tables.dataset import option_for

        return None if "group" in map(option_for, kind.metadata) else self.group

    def roles(self, kind: "Kind") -> "Roles":
        from .._tables.dataset import Roles

        short_forms = {
            "cost": self.cost,
            "group": None if self.fold_group(kind) else self.group,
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


def takes_style(command: Command) -> Command:
    """The options that say how a file is written stand for the command's parameter `style`."""
    shown = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _FILE_OPTIONS.items()
    ]
    return _expanded(command, "style", Style, shown)


def takes_given(*only: str, but: Collection[str] = ()) -> Callable[[Command], Command]:
    """DATA, the file options, and these fields of `Given` or else all, stand for the parameter `given`."""
    names = {"data", "style", *(only or (each.name for each in fields(Given)))}.difference(but)
    shown = [each for name, each in inspect.signature(Given).parameters.items() if name in names]
    return lambda command: takes_style(_expanded(command, "given", Given, shown))


def _expanded(command: Command, name: str, build: Callable[..., Any], shown: list[Parameter]) -> Command:
    parameters = [
        each.replace(kind=Parameter.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for each in (shown if own.name == name else [own])
    ]

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        built = build(**{each.name: values.pop(each.name) for each in shown})
        command(**{name: built}, **values)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded
