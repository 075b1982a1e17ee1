import numpy as np
import pytest
from support import classes_data

from redcomp import PipelineError, Reduction, compare, load, parse, save

X, y = classes_data()


def test_all_pairs_of_ids_are_refused_with_a_cheaper_route():
    with pytest.raises(ValueError, match=r"1,249,975,000 models for 50,000 classes.*ovr trains only 50,000"):
        Reduction("ovo").fit(np.zeros((50_000, 1)), np.arange(50_000))


def test_stages_that_multiply_are_stopped_until_the_limit_is_raised(monkeypatch):
    model = Reduction("bagging(members=3) -> ovo -> ridge")
    monkeypatch.setenv("REDCOMP_MAX_MODELS", "17")
    with pytest.raises(ValueError, match=r"18 models or more.*REDCOMP_MAX_MODELS"):
        model.fit(X, y)
    assert not hasattr(model, "plan_")
    monkeypatch.setenv("REDCOMP_MAX_MODELS", "18")
    assert model.fit(X, y).score(X, y) > 0.5


def test_a_long_pipeline_and_a_large_pattern():
    with pytest.raises(PipelineError, match="1,000,003 characters"):
        parse("ovo" + " " * 1_000_000)
    with pytest.raises(PipelineError, match="4,096 pipelines"):
        compare("multiclass" + " -> {bagging, calibrate}" * 12, X, y)


def test_a_model_file_that_unpacks_too_large(tmp_path, monkeypatch):
    save(Reduction("ovo").fit(X, y), tmp_path / "m")
    monkeypatch.setenv("REDCOMP_MAX_MODEL_FILE_BYTES", "1000")
    with pytest.raises(ValueError, match="unpacks to"):
        load(tmp_path / "m")
