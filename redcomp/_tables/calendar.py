"""The parts of dates and times that repeat. Dates are in days since 1970, and times in days."""

import numpy as np

from ..plugin import Array


def date_parts(days: Array, *, as_waves: bool) -> Array:
    """For a tree: month, day of the month, day of the year and weekday.

    A linear model cannot cut those up, and December lies next to January: it gets waves over the year, the
    share of the month that has passed, and a 0/1 column for each weekday.
    """
    is_known = ~np.isnan(days)
    day = np.floor(np.where(is_known, days, 0)).astype(np.int64)
    first, last = day.min(), day.max()
    # A long table has far fewer days than rows.
    dates, at = (np.arange(first, last + 1), day - first) if last - first < len(day) else (day, slice(None))
    month, year = (dates.astype("datetime64[D]").astype(f"datetime64[{unit}]") for unit in "MY")
    in_month, in_year = (dates - start.astype("datetime64[D]").astype(np.int64) for start in (month, year))
    weekday = (dates + 3) % 7
    if as_waves:
        parts = np.column_stack(
            [_waves(in_year / 365.25), in_month / 15 - 1, weekday[:, None] == np.arange(7)]
        )
    else:
        parts = np.column_stack([month.astype(np.int64) % 12 + 1, in_month + 1, in_year + 1, weekday])
    return np.where(is_known[:, None], parts[at], 0 if as_waves else np.nan)


def time_parts(days: Array, *, as_waves: bool) -> Array:
    """For a tree the hour, with its fraction; otherwise waves over the day."""
    return np.nan_to_num(_waves(days % 1)) if as_waves else np.round(days[:, None] % 1 * 24, 6)


def _waves(share: Array) -> Array:
    sine, cosine = np.sin(2 * np.pi * share), np.cos(2 * np.pi * share)
    return np.column_stack([sine, cosine, 2 * sine * cosine, cosine**2 - sine**2])
