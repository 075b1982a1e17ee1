"""Decide by each row's costs, score the model later, and hand it over: all from the command line."""

import runpy
import shlex
import sys
import tempfile
from contextlib import chdir

from sklearn.datasets import load_breast_cancer

data = load_breast_cancer(as_frame=True)
table = data.data.iloc[:, [0, 1, 4]].set_axis(["radius", "texture", "smoothness"], axis=1)
table.insert(0, "case", [f"c{number:03}" for number in table.index])
# The tumours are real. The costs are assumed: a miss is worse, and a biopsy easier, the larger the tumour.
table["missed"], table["biopsy"] = (4 * table.radius**2).round(), (2000 / table.radius).round()
table["diagnosis"] = data.target_names[data.target]
table = table.sample(frac=1, random_state=0)

PIPELINE = "'asymmetric(positive=malignant) -> threshold -> calibrate -> binary(svm)'"
COLUMNS = "--target diagnosis --id case --column fn=missed --column fp=biopsy"
COMMANDS = [
    f"evaluate {PIPELINE} past.csv {COLUMNS} --by texture --predictions folds.xlsx --report report.html",
    f"fit {PIPELINE} past.csv {COLUMNS} --cv 5 -o model.redcomp",
    "predict model.redcomp next.csv --proba --scores -o decisions.csv",
    "evaluate model.redcomp next.csv",
    "predict model.redcomp broken.csv -o doubtful.csv",
    "drift model.redcomp broken.csv --train past.csv",
]


def redcomp(arguments: str) -> None:
    """As a shell would run it, but without the wait for a new Python each time."""
    print(f"\n$ redcomp {arguments}", flush=True)
    before, sys.argv = sys.argv, ["redcomp", *shlex.split(arguments)]
    try:
        runpy.run_module("redcomp", run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            raise
    finally:
        sys.argv = before


folder = tempfile.mkdtemp(prefix="redcomp-at-work-")
with chdir(folder):
    table[:400].to_csv("past.csv", index=False)
    table[400:].to_csv("next.csv", index=False)
    table[400:].assign(radius=table.radius * 100, texture=None).to_csv("broken.csv", index=False)
    for command in COMMANDS:
        redcomp(command)
print(f"\nThe report, the model and the other files are in {folder}")
