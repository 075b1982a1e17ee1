"""A kind's picture of how a model did, as plain data. The report draws it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ._types import Array


class Picture(NamedTuple):
    """`values` is a square table for a "grid" and a vector for "bars", both labelled by `names`.

    For a "curve" or "points" it has a row of x and y for each point.
    """

    form: Literal["grid", "bars", "curve", "points"]
    title: str
    values: Array
    names: Sequence[str] = ()
    x_title: str = ""
    y_title: str = ""
