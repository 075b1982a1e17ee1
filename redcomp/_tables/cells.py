"""Writes the typed cells of xlsx, Parquet and JSON as text that can be read in only one way."""

import datetime
import math
import unicodedata
from decimal import Decimal
from typing import Any


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float | Decimal):
        return "" if math.isnan(value) else plain(str(value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        return as_text(value.total_seconds())
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, list):
        labels = list(map(as_text, value))
        if joined := [label for label in labels if ";" in label]:
            raise ValueError(f"{joined[0]!r} is in a list, whose items cannot hold a semicolon")
        return ";".join(labels)
    raise ValueError(f"{str(value)[:40]} is not a number, text, a date or a list of labels")


def plain(number: str) -> str:
    """A number with no exponent and no zeros at the end of its fraction."""
    if "e" in number.lower():
        number = format(Decimal(number), "f")
    return number.rstrip("0").removesuffix(".") if "." in number else number
