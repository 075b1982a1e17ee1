"""A kind's picture of how a model did, as plain data. The report draws it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ._types import Array


class Picture(NamedTuple):
    """`values` is a square table for a "grid" and a vector for "bars", both labelled by `names`.

    For a "curve", "points" or a "line" it has a row of x and y for each point. The first two are drawn
    with the diagonal. `mark` is a point to ring, and `caption` says how to read the picture.
    """

    form: Literal["grid", "bars", "curve", "points", "line"]
    title: str
    values: Array
    names: Sequence[str] = ()
    x_title: str = ""
    y_title: str = ""
    mark: tuple[float, float] | None = None
    caption: str = ""
