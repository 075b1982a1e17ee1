"""The parts of dates and times that repeat, as a table of them and each row's place in it."""

import numpy as np

from ...plugin import Array


def date_parts(days: Array, *, as_waves: bool) -> tuple[Array, Array]:
    """For a tree: month, day of the month, day of the year and weekday.

    A linear model cannot cut those up, and December lies next to January: it gets waves over the year, the
    share of the month that has passed, and a 0/1 column for each weekday.
    """
    distinct, codes = np.unique(np.floor(days), return_inverse=True)
    dates = np.nan_to_num(distinct).astype(np.int64).astype("datetime64[D]")
    month, year, weekday = dates.astype("datetime64[M]"), dates.astype("datetime64[Y]"), (distinct + 3) % 7
    in_month, in_year = (dates - month).astype(float), (dates - year).astype(float)
    if as_waves:
        parts = np.column_stack([_waves(in_year / 365.25), in_month / 15 - 1, weekday[:, None] == range(7)])
    else:
        parts = np.column_stack([month.astype(np.int64) % 12 + 1, in_month + 1, in_year + 1, weekday])
    parts[np.isnan(distinct)] = 0 if as_waves else np.nan
    return parts, codes


def time_parts(days: Array, *, as_waves: bool) -> tuple[Array, Array]:
    """For a tree the hour, with its fraction; otherwise waves over the day."""
    seconds, codes = np.unique(np.round(days % 1 * 86_400), return_inverse=True)
    return np.nan_to_num(_waves(seconds / 86_400)) if as_waves else seconds[:, None] / 3600, codes


def _waves(share: Array) -> Array:
    angles = 2 * np.pi * np.outer(share, [1, 2])
    return np.hstack([np.sin(angles), np.cos(angles)])
