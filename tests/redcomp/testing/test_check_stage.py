from dataclasses import dataclass, replace

import numpy as np
import pytest

from redcomp import PipelineError
from redcomp._plan.registry import installed
from redcomp.plugin import Bound, Guarantee, Prediction, Stage, hookimpl
from redcomp.plugin.kit.games import game
from redcomp.plugin.kit.trees import bracket
from redcomp.testing import StageCheckError, check_stage
from redcomp_plugins.costsensitive.filter_tree import FilterTree
from redcomp_plugins.multiclass.dichotomy import Dichotomy
from redcomp_plugins.multiclass.woa import WeightedOneAgainstAll


class BoastfulWoa(WeightedOneAgainstAll):
    @hookimpl
    def guarantee(self, k, evidence):
        return replace(super().guarantee(k, evidence), error=Bound(k / 2))


class LosersTree(FilterTree):
    @hookimpl
    def transform_data(self, problem):
        cost = dict(enumerate(problem.y.T))
        for level in bracket(problem.n_classes):
            for match in level:
                left, right = cost[match.left], cost[match.right]
                model = yield game(problem, left, right, match.name(problem.classes))
                cost[match.slot] = np.where((yield model.ask(problem)), left, right)


class BoastfulDichotomy(Dichotomy):
    @hookimpl
    def guarantee(self, k):
        return replace(super().guarantee(k), consistent=True)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("stage", "complaint"),
    [
        (BoastfulWoa(decode="random"), "its error bound"),
        (LosersTree, "its error bound|claims to be consistent"),
        (BoastfulDichotomy, "claims to be consistent"),
    ],
)
def test_a_false_claim_gets_a_counter_example(stage, complaint, seed):
    with pytest.raises(StageCheckError, match=f"(?s)({complaint}).*the rows:.*the sub-problems:"):
        check_stage(stage, seed=seed)


@dataclass(frozen=True)
class Flawed(Stage):
    flaw: str = "no"

    name, source, target, needs = "flawed", "multiclass", "binary", "scores"
    variants = ("flaw=models",)

    @hookimpl
    def transform_data(self, problem, state):
        if self.flaw == "state":
            state["function"] = len
        if self.flaw == "sparse":
            np.isfinite(problem.X)
        for c in range(problem.n_classes):
            y = problem.rng.random(problem.n_rows) < 0.5 if self.flaw == "replay" else problem.y == c
            yield problem.derive(y=y, weighted=self.flaw != "weights")

    @hookimpl
    def transform_prediction(self, predictions):
        scores = predictions.scores
        if self.flaw == "seed":
            scores = scores + np.random.default_rng().random(scores.shape)
        if self.flaw == "batch":
            scores = scores - scores.mean()
        return Prediction(scores=scores[:, 1:] if self.flaw == "shape" else scores)

    @hookimpl
    def guarantee(self, k):
        return Guarantee(models=k - (self.flaw == "models"), mass=k - (self.flaw == "mass"))


@pytest.mark.parametrize(
    ("flaw", "complaint"),
    [
        ("shape", "have shape"),
        ("seed", "between two fits"),
        ("batch", "asked about the rows"),
        ("sparse", "sparse X"),
        ("state", r"state\['function'\]"),
        ("weights", "with and without sample weights"),
        ("replay", "random on replay"),
        ("models", "declares models=1, but trains 2"),
        ("mass", "declares mass=1"),
    ],
)
def test_a_flaw_is_named(flaw, complaint):
    with pytest.raises(StageCheckError, match=complaint):
        check_stage(Flawed(flaw))


def test_only_claims_that_are_made_are_checked_and_nothing_stays_installed():
    passed = check_stage(Flawed())
    assert "it survives pickling" in passed
    assert not any("bound" in phrase for phrase in passed)
    assert not installed().find("flawed")


def test_a_class_is_tried_with_its_variants():
    with pytest.raises(StageCheckError, match="flaw=models"):
        check_stage(Flawed)


def test_text_is_a_name_or_a_call():
    assert "hostile answers from below keep to its error bound" in check_stage("ovr(decode=random)")
    with pytest.raises(PipelineError, match="did you mean"):
        check_stage("ovrr")
    with pytest.raises(ValueError, match="not a stage"):
        check_stage("svm")
