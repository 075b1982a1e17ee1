import math
import random

import pytest

from redcomp._language.syntax import parse_syntax
from redcomp._language.values import read_value, write_value

VALUES = {
    "1e-3": 0.001, "10_000": 10000, "-inf": -math.inf, "+2": 2, ".5": 0.5, "2.": 2.0, "1E+3": 1000.0,
    "007": "007", "1st": "1st", "newton-cg": "newton-cg", "a/b": "a/b", "Größe": "Größe",
    "TRUE": True, "False": False, "nOnE": None, "'none'": "none", '"1"': "1",
    "'a # b -> c'": "a # b -> c", r"'it\'s\n'": "it's\n", r"'C:\data'": "C:\\data",
    "[]": [], "[1, [a],]": [1, ["a"]], "()": (), "(1,)": (1,), "(1)": 1, "(1, 2)": (1, 2),
    "{}": {}, "{0: 1.5, a: [b]}": {0: 1.5, "a": ["b"]},
}  # fmt: skip


def read(text):
    return read_value(parse_syntax(text))


@pytest.mark.parametrize(("text", "value"), VALUES.items())
def test_value_is_read_and_written_back(text, value):
    assert repr(read(text)) == repr(value)
    assert repr(read(write_value(value))) == repr(value)


def test_any_string_or_float_survives_writing():
    rng = random.Random(0)
    pieces = [*"ant01e_-+./\\\"'#>,( \n\t\r→²é\ufeff", "inf", "true"]
    for _ in range(2000):
        word = "".join(rng.choices(pieces, k=rng.randrange(5)))
        number = rng.uniform(-1, 1) * 10.0 ** rng.randrange(-30, 30)
        assert read(write_value([word, number])) == [word, number]
