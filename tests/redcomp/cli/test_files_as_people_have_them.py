"""One table, saved in many ways, must train and predict as the clean file does."""

import datetime

import numpy as np
import openpyxl
import pytest
from run_command import run

rng = np.random.default_rng(0)
NAMES = ["amount", "day", "town", "class"]
AMOUNTS = rng.uniform(500, 9000, 40).round(2).tolist()
DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(int(n)) for n in rng.integers(300, size=40)]
TOWNS = rng.choice(["Zürich", "Besançon", "Málaga"], 40).tolist()
ROWS = [
    [amount, day, town, "élevé" if amount + 20 * day.timetuple().tm_yday > 7500 else "bas"]
    for amount, day, town in zip(AMOUNTS, DAYS, TOWNS, strict=True)
]


def text(delimiter=",", amount=str, day="%Y-%m-%d", names=NAMES, above="", end="\n"):
    rows = [names, *([amount(a), d.strftime(day), *rest] for a, d, *rest in ROWS)]
    return above + "".join(delimiter.join(row) + end for row in rows)


def sheet(rows):
    def write(path):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)

    return write


def european(amount):
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "decimal commas.csv": text(";", lambda a: str(a).replace(".", ",")).encode(),
    "tabs.csv": text("\t").encode(),
    "bom.csv": text().encode("utf-8-sig"),
    "cp1252.csv": text().encode("cp1252"),
    "utf16.csv": text("\t").encode("utf-16"),
    "crlf.csv": text(end="\r\n").encode(),
    "title.csv": text(above="Sales by town\n\n").encode(),
    "empty rows.csv": text(end="\n,,,\n\n").encode(),
    "header.csv": text(names=[" Amount", "DAY ", "Town", " Class "]).encode(),
    "thousands.csv": text(amount=lambda a: f'"{a:,.2f}"').encode(),
    "european.csv": text(";", european, "%d.%m.%Y").encode(),
    "american dates.csv": text(day="%m/%d/%Y").encode(),
    "month names.csv": text(day="%d %b %Y").encode(),
    "typed.xlsx": sheet([NAMES, *ROWS]),
    "title.xlsx": sheet([["Sales"], [], [" Amount", "DAY", "Town", "Class"], *ROWS[:9], [], *ROWS[9:]]),
    "as text.xlsx": sheet([NAMES, *([european(a), d.strftime("%d/%m/%Y"), *rest] for a, d, *rest in ROWS)]),
}


def answers(train, test, folder):
    fitted = run("fit", "binary", train, "--target", "class", "-o", folder / "m.redcomp")
    assert fitted.status == 0, fitted.err
    return run("predict", folder / "m.redcomp", test, "--proba").out.splitlines()[1:]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "clean.csv"
    path.write_bytes(text().encode())
    return path, answers(path, path, path.parent)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_files_predictions(name, clean, tmp_path):
    path, (clean_path, expected) = tmp_path / name, clean
    FORMS[name](path) if callable(FORMS[name]) else path.write_bytes(FORMS[name])
    assert len(expected) == len(ROWS)
    assert answers(path, clean_path, tmp_path) == expected
    assert run("predict", clean_path.parent / "m.redcomp", path, "--proba").out.splitlines()[1:] == expected
