"""Every learner's leaves answer in ONNX Runtime as the model's own methods do."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import redcomp
from redcomp import Reduction, parse
from redcomp._export.foreseeing import why_no_export
from redcomp.plugin import NotExportableError

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X, FRESH = RNG.normal(size=(2, 150, 4))
CLASSES = (X[:, :3] + RNG.normal(size=(150, 3)) / 2).argmax(axis=1)
TARGETS = {
    "multiclass": np.array(["a", "b", "c"])[CLASSES],
    "binary": CLASSES == 1,
    "multilabel": (X[:, :3] > 0).astype(int),
    "regression": 100 * np.abs(X[:, 0]) + CLASSES,
    "quantile": X[:, 0] + CLASSES,
    "oneclass": None,
}
BOOSTED = ["hgb(max_iter=8)", "lightgbm(n_estimators=8)", "xgboost(n_estimators=8)"]
TREES = ["tree", "forest(n_estimators=4)", *BOOSTED]
METHODS = {"label": "predict", "probabilities": "predict_proba", "scores": "decision_function"}


def fitted(text, rows=X, **options):
    for library in ("lightgbm", "xgboost"):
        if library in text:
            pytest.importorskip(library)
    return Reduction(text, random_state=0, **options).fit(rows, TARGETS[parse(text).kind.name])


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "model.onnx")


def answers(path, rows):
    session = onnxruntime.InferenceSession(path)
    inputs = {"X": rows} if isinstance(rows, np.ndarray) else {name: rows[name].to_numpy() for name in rows}
    return dict(zip((each.name for each in session.get_outputs()), session.run(None, inputs), strict=True))


def assert_agrees(model, path, rows=FRESH, tolerance=1e-9):
    redcomp.export(model, path)
    onnx.checker.check_model(path, full_check=True)
    for name, found in answers(path, rows).items():
        if name == "scores" and model.stack_.plan.kind.name == "oneclass":
            continue  # `export` has held them to the model's, and the labels follow from them
        expected = getattr(model, METHODS[name])(rows)
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, tolerance, tolerance, err_msg=name)
        else:
            assert found.tolist() == expected.tolist()


def operators(path):
    return [node.op_type for node in onnx.load(path).graph.node]


def first(path, operator):
    node = next(node for node in onnx.load(path).graph.node if node.op_type == operator)
    return {each.name: each for each in node.attribute}


def on_thresholds(path):
    """Rows with a cell on each threshold, or beside it in either precision, or missing."""
    given = first(path, "TreeEnsemble")
    values = onnx.numpy_helper.to_array(given["nodes_splits"].t).astype(float).clip(-9, 9)
    singles = values.astype(np.float32)
    beside = [np.nextafter(each, each.dtype.type(end)) for each in (values, singles) for end in (-99, 99)]
    cells = np.concatenate([values, *beside, (values + beside[3]) / 2, values * np.nan])
    rows = np.resize(X, (len(cells), X.shape[1]))
    rows[np.arange(len(rows)), np.resize(given["nodes_featureids"].ints, len(rows))] = cells
    return rows


@pytest.mark.parametrize("learner", TREES)
@pytest.mark.parametrize("front", ["multiclass -> ovo", "multiclass", "regression"])
def test_one_ensemble_holds_all_trees_and_no_threshold_flips(front, learner, path):
    model = fitted(f"{front} -> {learner}", np.where(np.abs(FRESH) > 1.5, np.nan, X))
    redcomp.export(model, path)
    assert operators(path).count("TreeEnsemble") == 1
    # XGBoost's sums are in single precision, so their order shows.
    assert_agrees(model, path, on_thresholds(path), 1e-5 if "xgboost" in learner else 1e-9)


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize("learner", BOOSTED)
def test_categories_gaps_and_unseen_levels(learner, fuse, path):
    rng = np.random.default_rng(1)
    levels = np.array([f"v{number}" for number in range(12)], object)[3 * CLASSES + rng.integers(5, size=150)]
    frame = pd.DataFrame({"x": X[:, 0], "level": levels})
    eager = learner.replace("lightgbm(", "lightgbm(min_data_per_group=2, cat_smooth=1, ")
    model = fitted(f"multilabel -> chain -> {eager}", frame, prepare=True, fuse=fuse)
    frame.loc[::7, "level"], frame.loc[::5, "x"] = "new", np.nan
    assert_agrees(model, path, frame.astype({"level": object}), 1e-5)


def test_an_unprepared_frame_with_categories_is_refused(path):
    model = fitted("binary -> hgb(max_iter=2)", pd.DataFrame({"c": pd.Categorical(CLASSES)}))
    with pytest.raises(NotExportableError, match=r"category.*prepare=True"):
        redcomp.export(model, path)


@pytest.mark.parametrize("kernel", ["rbf", "rbf, gamma=0.3", "poly, coef0=1", "sigmoid", "linear"])
def test_one_evaluation_of_the_kernel_serves_all_machines(kernel, path):
    assert_agrees(fitted(f"multiclass -> ovo -> svm(kernel={kernel})"), path)
    assert operators(path).count("Scan") == (kernel != "linear")


def test_more_support_vectors_than_one_tile_holds(path):
    rows = np.random.default_rng(2).normal(size=(600, 4))
    assert_agrees(Reduction("ovr -> svm").fit(rows, np.arange(600) % 3), path)
    assert [node.op_type for node in first(path, "Scan")["body"].g.node].count("Exp") == 3


def test_a_fast_graph_gives_up_only_the_last_digits(path):
    model = fitted("multiclass -> ovr -> svm(C=10)")
    redcomp.export(model, path, check=FRESH, fast=True)
    labels, scores = onnxruntime.InferenceSession(path).run(["label", "scores"], {"X": FRESH})
    assert (labels == model.predict(FRESH)).all()
    assert 1e-9 < np.abs(scores - model.decision_function(FRESH)).max() < 1e-5


@pytest.mark.parametrize("n_rows", [0, 1, 10_007])
def test_chunks_take_any_number_of_rows(n_rows, path):
    model, rows = fitted("regression -> svm"), np.resize(FRESH, (10_007, 4))
    redcomp.export(model, path)
    np.testing.assert_allclose(answers(path, rows[:n_rows])["label"], model.predict(rows)[:n_rows])


@pytest.mark.parametrize("settings", ["n_neighbors=3", "weights=distance", "weights=distance, p=1"])
def test_one_search_serves_all_neighbour_leaves(settings, path):
    assert_agrees(fitted(f"multiclass -> ovr -> knn({settings})"), path, np.vstack([X, FRESH]))
    assert operators(path).count("Scan") == 1


def test_neighbours_differ_only_where_the_last_place_is_tied(path):
    rows, asked = X.round(), FRESH.round()
    model = fitted("regression -> knn(n_neighbors=3)", rows)
    redcomp.export(model, path, check=asked)
    distances = np.sort(np.square(asked[:, None] - rows).sum(axis=2))
    clear = asked[distances[:, 2] < distances[:, 3]]
    np.testing.assert_allclose(answers(path, clear)["label"], model.predict(clear))


@pytest.mark.parametrize(
    "text",
    [
        *(f"multiclass -> {name}" for name in ("logistic", "ridge", "naive_bayes", "svm", "NuSVC")),
        *(f"multiclass -> {name}" for name in ("knn(weights=distance)", "hgb(max_iter=3)", "ovr -> online")),
        *(f"{kind} -> mlp(max_iter=5)" for kind in ("binary", "multiclass", "multilabel", "regression")),
        *(f"multilabel -> {name}" for name in ("forest(n_estimators=3)", "knn", "RidgeClassifier")),
        *(f"multilabel -> chain -> {name}" for name in ("svm", "tree", "online")),
        *(f"oneclass -> {name}" for name in ("gaussian", "mixture", "kmeans", "svdd", "svm", "knn")),
        *("oneclass -> forest(n_estimators=5, max_features=2)", "oneclass -> svdd(kernel=poly)"),
        *("quantile -> linear", "quantile -> online", "regression -> svm(kernel=poly)"),
        *("regression -> hgb(loss=poisson, max_iter=3)", "regression -> hgb(min_samples_leaf=99)"),
    ],
)
def test_unfused_leaves_are_exact(text, path):
    assert_agrees(fitted(text, fuse=False), path)


def test_online_clips_its_answers_as_its_compiled_loop_does(path):
    model = Reduction("regression -> online").fit(X, X[:, 0].clip(0, 1))
    assert model.estimators_[0].bounds_ == (0, 1)
    assert_agrees(model, path, 100 * FRESH, tolerance=1e-12)


@pytest.mark.parametrize("learner", ["ovr -> svm", "svm", "ovo -> knn", "knn", "ovr -> online"])
def test_leaves_that_were_fitted_on_sparse_rows(learner, path):
    assert_agrees(fitted(f"multiclass -> {learner}", sparse.csr_array(X)), path)


@pytest.mark.parametrize("name", ["GradientBoostingClassifier(n_estimators=3)", "BernoulliNB"])
def test_other_estimators_go_through_skl2onnx(name, path):
    assert_agrees(fitted(f"multiclass -> ovr -> {name}"), path, tolerance=1e-5)


def test_a_pipeline_as_a_learner_ends_in_an_exact_leaf(path):
    own = make_pipeline(SimpleImputer(), StandardScaler(), SVC())
    model = Reduction("ovr -> own", learners={"own": own}).fit(X, CLASSES)
    assert_agrees(model, path, np.where(X > 1, np.nan, FRESH))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("multiclass -> NearestCentroid", "no converter for NearestCentroid"),
        ("regression -> knn(metric=canberra)", "metric 'canberra'"),
        ("oneclass -> svdd(kernel=laplacian)", "kernel 'laplacian'"),
        ("binary -> xgboost(booster=gblinear)", "only its own library"),
    ],
)
def test_a_refusal_is_foreseen(text, reason, path):
    with pytest.raises(NotExportableError, match=reason):
        redcomp.export(fitted(text), path)
    assert reason in why_no_export(parse(text))


def test_two_generations_of_tree_operators_are_refused(path):
    model = fitted("binary -> vote(tree, GradientBoostingClassifier(n_estimators=2))")
    with pytest.raises(NotExportableError, match="cannot hold both"):
        redcomp.export(model, path)


@pytest.mark.long
def test_a_loaded_model_needs_no_lightgbm(path, tmp_path):
    model, saved = fitted("multiclass -> ovr -> lightgbm(n_estimators=5)"), str(tmp_path / "model.redcomp")
    redcomp.save(model, saved)
    code = "import sys; sys.modules['lightgbm'] = None; import redcomp as r; r.export(r.load(%r), %r)"
    subprocess.run([sys.executable, "-c", code % (saved, path)], check=True)
    np.testing.assert_allclose(answers(path, FRESH)["probabilities"], model.predict_proba(FRESH))
