"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def _check_jobs(jobs: int | None) -> int | None:
    if jobs == 0:
        raise ValueError("--jobs takes a count of at least 1, or -1 for every core")
    return jobs


Pipeline = Annotated[str, Argument(metavar="'PIPELINE'", help="Steps joined by ->, in quotes.")]
PipelineOrModel = Annotated[
    str, Argument(metavar="'PIPELINE'|MODEL", help="Steps joined by ->, in quotes, or a model file.")
]
Data = Annotated[
    Path, Argument(metavar="DATA", help="A data file, folder or quoted glob, or - for standard input.")
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file from fit, compare, learn or redcomp.save.")]
Trust = Annotated[list[str] | None, Option(metavar="TYPE", help="A further type that MODEL may hold.")]

Target = Annotated[
    list[str] | None,
    Option(metavar="COLS", help="What to predict: a name, a,b,c or a glob such as 'cost_*'."),
]
Labels = Annotated[str | None, Option(metavar="first:N|last:N", help="The targets, by position.")]
Drop = Annotated[list[str] | None, Option(metavar="COLS", help="Columns to leave out.")]
Categorical = Annotated[
    list[str] | None, Option(metavar="COLS", help="Features to read as categories, whatever they look like.")
]
Weight = Annotated[str | None, Option(metavar="COL", help="Row weights: 2 counts a row twice.")]
Column = Annotated[
    list[str] | None, Option(metavar="ROLE=COL", help="A column of the kind's metadata, as in cost=loss.")
]
Cost = Annotated[str | None, Option(metavar="COL", help="The cost of a mistake on each row.")]
Group = Annotated[
    str | None, Option(metavar="COL", help="Each row's query, sequence or subject; folds keep them whole.")
]
Time = Annotated[
    str | None, Option(metavar="COL", help="Each row's date or number in time; folds then go forwards.")
]
Action = Annotated[str | None, Option(metavar="COL", help="The action that was logged for each row.")]
Propensity = Annotated[str | None, Option(metavar="COL", help="The chance with which it was taken.")]
Text = Annotated[list[str] | None, Option(metavar="COLS", help="Features to read as free text.")]
Ids = Annotated[
    list[str] | None, Option("--id", metavar="COLS", help="Columns that name rows; not features.")
]

Format = Annotated[
    str | None, Option(metavar="NAME", help="The file's format, where its name does not tell.")
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The text's encoding, such as cp1250.")]
Delimiter = Annotated[str | None, Option(metavar="CHAR", help="What stands between cells; tab for a tab.")]
Quote = Annotated[str | None, Option(metavar="CHAR|none", help='What encloses a cell; " if left out.')]
Header = Annotated[str | None, Option(metavar="ROW|none", help="The row of the columns' names, if any.")]
LabelSeparator = Annotated[
    str | None, Option(metavar="TEXT", help="What stands between the labels in a cell.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")]
Dates = Annotated[str | None, Option(metavar="day-first|month-first", help="How to read 01/02/2024.")]

Test = Annotated[
    Path | None, Option(metavar="FILE", help="Train on all of DATA and score on this file, folder or glob.")
]
Folds = Annotated[
    int | None, Option("--cv", metavar="N", min=2, help="Cross-validate in N folds; 5 without --test.")
]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="Seeds all that is drawn at random.")]
_JOBS = Option(metavar="N", callback=_check_jobs, help="How many cores to work on; -1 for all.")
Jobs = Annotated[int, _JOBS]
JobsOrSaved = Annotated[int | None, _JOBS]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on the Dask cluster at this address, as tcp://HOST:8786."),
]
Memory = Annotated[str | None, Option(metavar="SIZE", help="Stay under this much memory, such as 2GB.")]
Keep = Annotated[list[str] | None, Option(metavar="COLS", help="Columns to copy beside the answers.")]
Verbatim = Annotated[
    bool, Option("--verbatim", help="In CSV, put no ' before text that a spreadsheet would run as a formula.")
]
NewModel = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a report as one web page.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]

DEFAULT_FOLDS = 5
DEFAULT_SEED = 0


def check_one_pipe(data: Path, option: str, other: Path | None) -> None:
    if data == other == Path("-"):
        raise ValueError(f"DATA and {option} cannot both be standard input")


def check_one_way(test: Path | None, cv: int | None) -> None:
    if test is not None and cv is not None:
        raise ValueError("--test and --cv are two ways to score; keep one of the two")
