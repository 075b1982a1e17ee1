"""`--column ROLE=COL`: the columns that hold a kind's metadata."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..plugin import Kind


def metadata_columns(kind: Kind, given: Iterable[str], **short_forms: str | None) -> dict[str, str]:
    """The column for each keyword of `fit`, from the options and from the kind's own parameters."""
    from .._tables.dataset import option_for

    pairs = [(role, column) for role, column in short_forms.items() if column is not None]
    for text in given:
        role, _, column = text.partition("=")
        if not (role.strip() and column):
            raise ValueError(f"--column takes ROLE=COL, but got {text!r}")
        pairs.append((role.strip(), column))
    for role, parameter in kind.column_parameters.items():
        if isinstance(named := getattr(kind, parameter), str):
            pairs.append((role, named))
        elif named is not None:
            mend = f"name the column, here or with --{option_for(role)} COL"
            raise ValueError(f"{kind.name}({parameter}={named}) is a position in a matrix; {mend}")
    keywords = {option_for(name): name for name in kind.metadata} | {name: name for name in kind.metadata}
    columns: dict[str, str] = {}
    for role, column in pairs:
        if (first := columns.setdefault(keywords.get(role, role), column)) != column:
            raise ValueError(f"both {first!r} and {column!r} are named as the {option_for(role)}; keep one")
    return columns
