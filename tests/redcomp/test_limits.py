import numpy as np
import pytest
from support import classes_data

from redcomp import PipelineError, Reduction, compare, load, parse, save

X, y = classes_data()


@pytest.mark.parametrize(
    ("text", "k", "message"),
    [
        ("ovo", 50_000, r"1,249,975,000 models for 50,000 classes.*-> ovr' trains only 50,000"),
        ("ecoc(code=exhaustive)", 40, r"549,755,813,887 models for 40 classes.*-> ecoc' trains only 63"),
        ("ecoc(code=exhaustive)", 5000, r"over 1e\+300 models"),
        ("multiclass -> bagging(members=1000) -> ovo -> bagging(members=1000)", 4, "6,000,000 models"),
        ("multiclass -> calibrate -> wap", 3000, r"^wap .* 4,498,500 models.*filter_tree' trains only 2,999"),
        ("ecoc", 50_000, "50,000 × 65,536 cells.*code=random"),
        ("multiclass -> filter_tree", 50_000, "50,000 × 50,000 cells.*dichotomy"),
        ("ovr(shared=true)", 50_000, "50,000 × 50,000 cells"),
    ],
)
def test_too_much_is_refused_with_the_count_and_a_cheaper_route(text, k, message):
    with pytest.raises(ValueError, match=message):
        Reduction(text).fit(np.zeros((k, 1)), np.arange(k))


def test_a_guarantee_too_large_to_state_says_so():
    assert "too large" in str(parse("ecoc(code=exhaustive)").guarantee(5000))


def test_models_that_no_stage_can_foresee_are_counted_until_the_limit_is_raised(monkeypatch):
    model, Y = Reduction("multioutput -> relevance -> ovo -> ridge"), np.column_stack([y, y, y])
    monkeypatch.setenv("REDCOMP_MAX_MODELS", "17")
    with pytest.raises(ValueError, match=r"18 models or more.*REDCOMP_MAX_MODELS"):
        model.fit(X, Y)
    assert not hasattr(model, "plan_")
    monkeypatch.setenv("REDCOMP_MAX_MODELS", "18")
    assert model.fit(X, Y).score(X, Y) > 0.5


@pytest.mark.parametrize(
    ("text", "count", "variable"),
    [
        ("ovo" + " " * 1_000_000, "1,000,003 characters", "PIPELINE_LENGTH"),
        ("(" * 10_000 + "ovo" + ")" * 10_000, "10,000 deep", "NESTING"),
        ("multiclass" + " -> calibrate" * 33, "33 stages", "STAGES"),
        ("binary(" + "BaggingClassifier(estimator=" * 9 + "tree" + ")" * 10, "9 deep", "NESTED_LEARNERS"),
    ],
    ids=["length", "nesting", "stages", "learners"],
)
def test_each_limit_on_text_can_be_raised(text, count, variable, monkeypatch):
    with pytest.raises(PipelineError, match=f"{count}.*REDCOMP_MAX_{variable} raises"):
        parse(text)
    monkeypatch.setenv(f"REDCOMP_MAX_{variable}", "2_000_000")
    assert parse(text).graph


def test_brackets_in_text_and_comments_are_no_nesting():
    assert "(" * 99 in str(parse(f"binary(classes=['{'(' * 99}', b]) # {'[' * 99}"))


def test_nesting_beyond_pythons_own_limit_is_still_a_pipeline_error(monkeypatch):
    monkeypatch.setenv("REDCOMP_MAX_NESTING", "9999")
    with pytest.raises(PipelineError, match="setrecursionlimit"):
        parse("binary(classes=" + "[" * 5000 + "]" * 5000 + ")")


def test_a_large_pattern():
    with pytest.raises(PipelineError, match="4,096 pipelines"):
        compare("multiclass" + " -> {bagging, calibrate}" * 12, X, y)


def test_a_model_file_that_unpacks_too_large(tmp_path, monkeypatch):
    save(Reduction("ovo").fit(X, y), tmp_path / "m")
    monkeypatch.setenv("REDCOMP_MAX_MODEL_FILE_BYTES", "1000")
    with pytest.raises(ValueError, match="unpacks to"):
        load(tmp_path / "m")
