"""Stages that take pipelines as arguments, or that take any kind, and random text over all of them."""

import random
from dataclasses import dataclass

import pytest

import redcomp_plugins
from redcomp import PipelineError
from redcomp._plan.registry import Registry
from redcomp._plan.resolve import resolve
from redcomp.plugin import Branch, Kind, Stage, branch, branches, hookimpl


class Idle(Stage):
    source, target = "any", "same"

    @hookimpl
    def transform_data(self, problem):
        return problem


@dataclass(frozen=True)
class Panel(Idle):
    name, terminal, gives = "panel", True, ("probabilities",)
    members: tuple[Branch, ...] = branches()
    soft: bool = False

    @property
    def needs(self):
        return "probabilities" if self.soft else "labels"


@dataclass(frozen=True)
class Repeat(Idle):
    name = "repeat"


@dataclass(frozen=True)
class Gate(Idle):
    name, source, target = "gate", "multiclass", "binary"
    judge: Branch = branch("binary", default="tree")


@dataclass(frozen=True)
class Island(Kind):
    name, default_learner = "island", "logistic"


@dataclass(frozen=True)
class Ferry(Idle):
    name, source, target = "ferry", "island", "multiclass"


@pytest.fixture(scope="module")
def plan_of():
    registry = Registry()
    registry.add(redcomp_plugins, "redcomp", builtin=True)

    class Extra:
        @hookimpl
        def redcomp_stages(self):
            return [Panel, Repeat, Gate, Ferry]

        @hookimpl
        def redcomp_kinds(self):
            return [Island]

    registry.add(Extra(), "extra")
    return lambda text, **params: resolve(text, params=params, registry=registry)


CANONICAL = {
    "multiclass -> panel(ovo -> svm, forest)": (
        "multiclass -> panel(multiclass -> ovo -> binary(svm), multiclass(forest))"
    ),
    "binary -> panel(tree, panel(knn), soft=true)": (
        "binary -> panel(binary(tree), binary -> panel(binary(knn)), soft=true)"
    ),
    "asymmetric -> binary -> panel(knn, svm)": (
        "asymmetric -> weighting -> binary -> panel(binary -> costing -> binary(knn), binary(svm))"
    ),
    "gate -> svm": "multiclass -> gate(judge=binary(tree)) -> binary(svm)",
    "gate(knn) -> svm": "multiclass -> gate(judge=binary(knn)) -> binary(svm)",
    "repeat -> ovo -> svm": "multiclass -> repeat -> multiclass -> ovo -> binary(svm)",
    "ferry -> svm": "island -> ferry -> multiclass(svm)",
}
MISTAKES = {
    "repeat -> tree": "which kind of problem is this",
    "panel(svm, tree)": "which kind of problem is this",
    "binary -> panel": "needs pipelines as arguments",
    "binary -> panel(svm) -> tree": "nothing can follow panel",
    "binary -> panel(ovo -> svm)": "ovo takes multiclass, but gets binary",
    "binary -> panel(tree, ridge, soft=true)": "panel needs probabilities, but ridge gives none",
    "binary -> panel(binary(svm, classes=[a, b]))": "only as the first step",
    "island -> ovo": "ovo takes multiclass, but gets island; put ferry before it",
    "binary -> " + "panel(" * 33 + "svm" + ")" * 33: "33 stages or more",
}


@pytest.mark.parametrize(("text", "canonical"), CANONICAL.items())
def test_canonical_text(plan_of, text, canonical):
    assert str(plan_of(text)) == canonical
    assert plan_of(canonical) == plan_of(text)


@pytest.mark.parametrize(("text", "message"), MISTAKES.items())
def test_mistakes(plan_of, text, message):
    with pytest.raises(PipelineError, match=message):
        plan_of(text)


def test_the_deepest_nesting_round_trips(plan_of):
    plan = plan_of("binary -> " + "panel(" * 32 + "svm" + ")" * 32)
    assert plan_of(str(plan)) == plan


def test_the_graph_branches(plan_of):
    graph = plan_of("multiclass -> panel(ovo -> svm, svm)").graph
    assert set(graph.edges) == {("multiclass", "panel"), ("panel", "ovo"), ("ovo", "svm"), ("panel", "svm_2")}


@pytest.mark.parametrize(
    ("params", "values"),
    [({"svm__C": 5}, [5, 5]), ({"svm_2__C": 5}, [1, 5]), ({"svm_2__C": 7, "svm__C": 5}, [5, 7])],
)
def test_numbered_overrides(plan_of, params, values):
    plan = plan_of("binary -> panel(svm, svm)", **params)
    assert [step.estimator.C for step in plan.learners] == values


STEPS = """binary multiclass multilabel asymmetric costsensitive ovo ovr woa zero_one filter_tree weighting
costing boosting powerset chain repeat gate svm knn binary(knn) multiclass(tree) panel(knn,svm)
gate(boosting->knn) BaggingClassifier(estimator=knn)"""
TOKENS = """-> -> → ( ( ) ) [ ] { } , = = : * ' # - 1 -inf none a classes costs C estimator judge binary( svm(
costsensitive( BaggingClassifier( panel("""


def test_any_text_gives_a_plan_that_round_trips_or_a_pipeline_error(plan_of):
    rng = random.Random(0)
    steps, tokens = STEPS.split(), TOKENS.split()
    texts = [" -> ".join(rng.choices(steps, k=rng.randint(1, 4))) for _ in range(600)]
    texts += [" ".join(rng.choices(steps + tokens * 2, k=rng.randint(1, 7))) for _ in range(600)]
    plans = 0
    for text in texts:
        try:
            plan = plan_of(text)
        except PipelineError:
            continue
        assert plan_of(str(plan)) == plan, text
        plans += 1
    assert plans > 100
