"""The pluggy hook specifications. An implementation names only the arguments that it needs."""

import sys
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pluggy

from ._formula import Number
from ._guarantee import Evidence, Finding, Guarantee
from ._kind import Kind
from ._learner import Learner
from ._prediction import Models, Prediction, Predictions
from ._problem import Problem
from ._stage import Rounds, Stage
from ._types import State, Want

PROJECT = "redcomp"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


class PackageHooks:
    """Implemented by the module that an entry point in the group `redcomp` names."""

    @hookspec
    def redcomp_stages(self) -> Iterable[type[Stage]] | None:
        """The stages that this package provides."""

    @hookspec
    def redcomp_kinds(self) -> Iterable[type[Kind]] | None:
        """The kinds that this package provides."""

    @hookspec
    def redcomp_learners(self) -> Iterable[type[Learner]] | None:
        """The learners that this package provides."""

    @hookspec(firstresult=True)
    def redcomp_find_learner(self, name: str) -> Learner | None:
        """A learner for an exact, capitalised class name that is in no list, or None."""


class StageHooks:
    """Implemented by a stage."""

    @hookspec(firstresult=True)
    def transform_data(
        self, problem: Problem, kind: Kind, state: State, replay: bool, linear: bool
    ) -> Problem | Iterable[Problem] | Rounds | None:
        """Turn a problem of the source `kind` into problems of the target kind.

        Return one problem or an iterable of them. Or write a generator: yielding a problem sends back
        its `Model`, and yielding `model.ask(...)` sends back the answers. Yielding an iterable of
        problems sends back `Models`, and one of questions a list. Yielding the model just received keeps
        it a second time, without refitting: that serves a replay that needs a model to build its own rows.
        A model of a `keep=False` problem is then kept after all, so a stage can try it out first.
        To keep an earlier one, hand its problem down again with `model=`.

        Keep what prediction needs in `state`. An audit runs the hook again on test rows, with `replay`
        true and `state` as training left it. The hook must then hand down the same kept problems in the
        same order, without sampling and without any `keep=False` problem.

        `linear` is true if every learner below is known to be linear, so that a stage which builds features
        must spell out their interactions. If it is false they may still be: test the model's answers.
        """

    @hookspec(firstresult=True)
    def transform_prediction(
        self,
        predictions: Predictions,
        models: Models,
        problem: Problem,
        kind: Kind,
        state: State,
        want: Want,
        linear: bool,
    ) -> Prediction | Rounds | None:
        """Turn the sub-problems' answers into an answer for the rows of `problem`.

        The prediction must hold `want`, or something from which the kind derives it. Read `predictions`
        to ask every model about every row; or write a generator that yields questions to `models` and
        returns the prediction. Without this hook, the answers of the one sub-problem pass through.
        """

    @hookspec(firstresult=True)
    def guarantee(
        self, k: Number, kind: Kind, facts: Mapping[str, Any], evidence: Evidence | None
    ) -> Guarantee | None:
        """What the stage claims, with its parameters, for a problem of `k` classes or labels.

        `k` may be a stand-in for an unknown number: use arithmetic on it, and `formula` for anything else.
        `facts` is what the kind or the stage above vouches for; below the first stage, `facts["carries"]`
        holds any of "costs" and "class_costs" that reach it. Costs count in units of the widest range
        that a row has. In an audit the hook is called again with `evidence`, and may then state a bound
        that depends on the data. Without this hook, the guarantee is unknown.
        """

    @hookspec(firstresult=True)
    def test_promise(
        self, problem: Problem, predictions: Predictions, kind: Kind, state: State
    ) -> Finding | None:
        """Test the guarantee's `promise` on rows that training never saw, for `audit` and `compare`.

        Here `predictions` are the stage's own answers. The rows may hold classes that training lacked.
        """


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """Every plan makes managers, and most of their time would go to attributes that are no methods."""
        is_declared = isinstance(getattr(type(plugin), name, self), str | bool | tuple | None)
        return None if is_declared or name.startswith("__") else super().parse_hookimpl_opts(plugin, name)


def manager_for(specs: type, plugin: object) -> pluggy.PluginManager:
    """A manager that holds just this plugin, validated, so that its hooks address no other."""
    manager = _Manager(PROJECT)
    manager.add_hookspecs(specs)
    manager.register(plugin)
    manager.check_pending()
    return manager


def place_in_plugin(error: BaseException) -> str | None:
    """The hook or method that redcomp last called, and the line at which it failed, unless it is built in."""
    libraries = {
        "redcomp",
        "redcomp_plugins",
        "pluggy",
        "joblib",
        "numpy",
        "pandas",
        "scipy",
        "sklearn",
        "skl2onnx",
    }
    hook = place = None
    is_called = False
    for frame, line in traceback.walk_tb(error.__traceback__):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in ("redcomp", "pluggy"):
            is_called = True
        elif package not in libraries | sys.stdlib_module_names - {"__main__"} and (is_called or hook):
            hook, is_called = (
                frame.f_code.co_qualname.partition(".<locals>.<")[0] if is_called else hook,
                False,
            )
            place = f"{Path(frame.f_code.co_filename).name}, line {line}"
    return hook and f"{hook} ({place})"
