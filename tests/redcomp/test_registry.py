"""Third-party plugins, found through real entry points."""

import sys
import warnings

import pytest
from sklearn.svm import SVC

from redcomp import PipelineError, Reduction, load, parse, save
from redcomp._plan.registry import _check_hooks, installed
from redcomp._plan.resolve import resolve

HEADER = """
from dataclasses import dataclass
from redcomp.plugin import *
"""
STAGE = """
@dataclass(frozen=True)
class Mine(Stage):
    name, source, target = {!r}, {!r}, {!r}
    size: int = 1

    @hookimpl
    def transform_data(self, problem):
        return problem

@hookimpl
def redcomp_stages():
    return [Mine]
"""
KIND = """
@dataclass(frozen=True)
class Other(Kind):
    name, default_learner = {!r}, "logistic"

@hookimpl
def redcomp_kinds():
    return [Other]
"""
FINDER = """
@hookimpl
def redcomp_find_learner(name):
    from sklearn.naive_bayes import GaussianNB
    return EstimatorLearner(name, GaussianNB()) if name in ("SVC", "Novel") else None
"""
LEARNER = """
class Absent(Learner):
    name, estimators = "absent", {"binary": "not_installed.Model"}

@hookimpl
def redcomp_learners():
    return [Absent]
"""
HALVES = STAGE.format("halves", "multiclass", "binary")


@pytest.fixture
def install(tmp_path, monkeypatch):
    packages = []

    def install(package, source):
        folder = tmp_path / package
        info = folder / f"{package}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[redcomp]\nplugin = {package}\n")
        (folder / f"{package}.py").write_text(HEADER + source)
        monkeypatch.syspath_prepend(folder)
        packages.append(package)
        installed.cache_clear()

    yield install
    installed.cache_clear()
    for package in packages:
        sys.modules.pop(package, None)


def test_a_plugin_stage_is_found(install):
    install("acme", HALVES)
    assert str(parse("acme.halves(2) -> svm")) == "multiclass -> halves(size=2) -> binary(svm)"


BROKEN = {
    "import not_installed": "ModuleNotFoundError",
    "def (": "SyntaxError",
    "raise SystemExit(1)": "SystemExit",
    HALVES.replace("transform_data", "transform_date"): "transform_date",
    HALVES.replace("self, problem", "self, data"): "data",
    HALVES.replace("@dataclass(frozen=True)", ""): "@dataclass",
    HALVES.replace("size: int = 1", "aliases = 'half'"): "tuple of strings",
    HALVES.replace("'halves'", "'acme.halves'"): "cannot name a step",
    HALVES + KIND.format("halves"): "two things",
    HALVES.replace("size: int = 1", "adds = None"): "`adds`",
    KIND.format("other").replace("name,", "defaults = None\n    name,"): "`defaults`",
}


@pytest.mark.parametrize(("source", "cause"), BROKEN.items(), ids=BROKEN.values())
def test_a_broken_plugin_gives_one_warning_and_breaks_nothing_else(install, source, cause):
    install("abroken", source)
    install("acme", HALVES)
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert str(parse("ovo")) == "multiclass -> ovo -> binary(logistic)"
        assert str(parse("halves")) == "multiclass -> halves -> binary(logistic)"
    (warning,) = caught
    assert "'abroken' was skipped" in str(warning.message)
    assert cause in str(warning.message)


def declaring(declaration):
    return LEARNER.replace("\n\n@hookimpl", f"\n    {declaration}\n\n@hookimpl")


@pytest.mark.parametrize(
    "declaration",
    ["trusted = None", "trusted = [['a.B']]", "estimators = ['binary']", "estimators = {'binary': ['a.B']}"],
)
def test_a_malformed_learner_is_skipped_by_name_and_models_still_load(install, tmp_path, declaration):
    save(Reduction("binary").fit([[0], [1]], [0, 1]), tmp_path / "model")
    install("abroken", declaring(declaration))
    with pytest.warns(RuntimeWarning, match=f"'abroken' was skipped.*`{declaration.split()[0]}`"):
        assert load(tmp_path / "model").predict([[0], [1]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    "declaration",
    [
        *(f"trusted = {names}" for names in ["['a.B']", "{'a.B'}", "'a.B'", "(int,)"]),
        "estimators, build = {'binary': None}, lambda self, kind: None",
    ],
)
def test_a_loose_declaration_that_harms_nothing_is_kept(install, tmp_path, declaration):
    install("acme", declaring(declaration))
    save(Reduction("binary").fit([[0], [1]], [0, 1]), tmp_path / "model")
    assert load(tmp_path / "model").predict([[1]]).tolist() == [1]
    assert installed().find("absent")


def test_a_broken_class_finder_gives_one_warning(install):
    install("abroken", FINDER.replace("sklearn.naive_bayes", "not_installed"))
    install("acme", FINDER)
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert str(parse("binary(Novel)")) == str(parse("binary -> Novel")) == "binary(Novel)"
    assert len(caught) == 1


def test_a_learner_with_a_missing_library_says_so(install):
    install("acme", LEARNER)
    with pytest.raises(PipelineError, match="absent cannot be loaded: No module named 'not_installed'"):
        parse("ovo -> absent")


def test_a_builtin_wins_a_clash_and_the_plugin_keeps_a_qualified_name(install):
    install("acme", STAGE.format("ovo", "multiclass", "binary") + FINDER)
    assert parse("ovo").top.plugin == "redcomp.ovo"
    plan = parse("acme.ovo -> acme.SVC")
    assert str(plan) == "multiclass -> acme.ovo -> binary(acme.SVC)"
    assert parse(str(plan)) == plan
    assert "acme.ovo(size=2)" in str(resolve("acme.ovo", params={"acme.ovo__size": 2}))
    with pytest.raises(PipelineError, match="names no step"):
        resolve("acme.ovo", params={"ovo__size": 2})


def test_a_plugin_keeps_the_name_of_a_recent_builtin(install):
    install("acme", STAGE.format("temper", "binary", "binary"))
    assert parse("binary -> temper").top.plugin == "acme.temper"
    assert str(parse("binary -> redcomp.temper -> svm")) == "binary -> redcomp.temper -> binary(svm)"


@pytest.mark.parametrize("name", ["extra_trees", "stack", "stack_2", "online", "direct"])
def test_a_users_own_learner_keeps_the_name_of_a_recent_builtin(name):
    assert isinstance(parse(f"binary -> {name}", {name: SVC()}).learners[0].estimator, SVC)


@pytest.mark.parametrize(("text", "name"), [("halves", "halves"), ("binary(Novel)", "Novel")])
def test_a_clash_between_plugins_asks_which(install, text, name):
    install("acme", HALVES + FINDER)
    install("bcme", HALVES + FINDER)
    with pytest.raises(PipelineError, match=f"write acme.{name} or bcme.{name}"):
        parse(text)


@pytest.mark.parametrize(
    "source",
    [
        STAGE.format("shortcut", "costsensitive", "binary"),
        STAGE.format("ovr", "multiclass", "binary"),
        STAGE.format("costing", "any", "same"),
        STAGE.format("mine", "multiclass", "binary"),
        KIND.format("binary"),
        KIND.format("novel"),
        FINDER,
    ],
    ids=["shortcut", "default", "sampler", "own learner", "same kind", "new kind", "class"],
)
@pytest.mark.long
def test_installing_a_plugin_changes_no_meaning(install, source):
    texts = ["costsensitive -> knn", "multiclass -> binary(SVC)", "boosting -> ovo -> knn", "ovo -> mine"]

    def meanings():
        plans = [parse(text, {"mine": SVC()}) for text in [*texts, "costing -> svm", "multilabel -> svm"]]
        return [(str(plan), [step.plugin for step in plan.steps]) for plan in plans]

    before = meanings()
    install("acme", source)
    assert meanings() == before


def test_built_in_stages_pass_the_check_of_hooks_that_start_up_spares_them():
    stages = [stage for entry in installed().with_role("stage") if entry.builtin for stage in entry.items]
    assert stages
    for stage in stages:
        _check_hooks(stage)
