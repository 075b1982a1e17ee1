"""A kind may index its metadata, and the user who leaves some out is told what to pass."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from run_command import run
from support import classes_data, stages_installed

from redcomp import Reduction, audit, compare
from redcomp._plan.registry import installed
from redcomp.plugin import hookimpl
from redcomp.plugin.kit.classification import Classification
from redcomp.plugin.kit.identity import Identity

X, y = classes_data()
ONES = np.ones(len(X))
MESSAGE = "needy needs dose; pass dose= or --column dose=COL"


@dataclass(frozen=True)
class Down(Identity):
    name, source, target = "down", "needy", "multiclass"


@pytest.fixture
def reading_in():
    """Installs a kind that looks a name up in one of its methods."""

    def install(method, key="dose"):
        def read(self, *arguments):
            assert len(arguments[1 if method == "folds" else -1][key])
            return getattr(Classification, method)(self, *arguments)

        members = {"name": "needy", "defaults": ("down",), "metadata": ("dose",), method: read}
        members["predict_metadata"] = ("dose",) * (method == "view")

        class Package:
            @hookimpl
            def redcomp_kinds(self):
                return [dataclass(frozen=True)(type("Needy", (Classification,), members))]

        installed().add(Package(), "needs")

    with stages_installed(Down):
        yield install


@pytest.mark.parametrize("left_out", [{}, {"dose": None}])
@pytest.mark.parametrize(
    ("method", "call"),
    [
        ("view", lambda model, **given: model.predict(X, **given)),
        ("view", lambda model, **given: compare("needy -> ridge", X, y, **given)),
        ("encode", lambda model, **given: model.fit(X, y, **given)),
        ("encode", lambda model, **given: audit(model, X, y, **given)),
        ("metrics", lambda model, **given: model.score(X, y, **given)),
        ("folds", lambda model, **given: compare("needy -> ridge", X, y, **given)),
    ],
)
def test_what_was_left_out_is_named(method, call, left_out, reading_in):
    reading_in(method)
    model = Reduction("needy -> ridge").fit(X, y, dose=ONES)
    with pytest.raises(ValueError, match=MESSAGE):
        call(model, **left_out)


@pytest.mark.parametrize("method", ["view", "encode", "metrics", "folds"])
def test_on_the_command_line_too(method, reading_in, tmp_path):
    reading_in(method)
    pd.DataFrame({"x": X[:, 0], "y": y}).to_csv(path := tmp_path / "a.csv", index=False)
    outcome = run("evaluate", "needy -> ridge", path, "--target", "y")
    assert outcome.status == 2
    assert MESSAGE in outcome.err


def test_the_user_is_not_asked_for_a_name_that_the_kind_does_not_take(reading_in):
    reading_in("encode", key="does")
    with pytest.raises(KeyError, match="does"):
        Reduction("needy -> ridge").fit(X, y, dose=ONES)
