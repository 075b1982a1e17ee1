import pickle

import networkx as nx
import pytest

from redcomp import parse

WEIGHTING = "asymmetric -> weighting -> binary"
FILTER_TREE = "costsensitive -> filter_tree"
OVO = "multiclass -> ovo -> binary"
CANONICAL = {
    "multilabel -> multiclass -> costsensitive -> binary(svm)": (
        f"multilabel -> powerset -> multiclass -> zero_one -> {FILTER_TREE} -> {WEIGHTING}(svm)"
    ),
    "multiclass→asymmetric→binary": f"multiclass -> woa -> {WEIGHTING}(logistic)",
    "multiclass -> binary": "multiclass -> ovr -> binary(logistic)",
    "multiclass": "multiclass(logistic)",
    "multiclass -> svm": "multiclass(svm)",
    "multilabel -> knn": "multilabel(knn)",
    "multilabel -> svm": "multilabel -> relevance -> binary(svm)",
    "multilabel -> ovo": f"multilabel -> powerset -> {OVO}(logistic)",
    # Weights and costs.
    "costsensitive -> svm": "costsensitive -> csoaa -> regression(svm)",
    "costsensitive -> logistic": f"{FILTER_TREE} -> {WEIGHTING}(logistic)",
    "costsensitive -> binary(svm)": f"{FILTER_TREE} -> {WEIGHTING}(svm)",
    "costsensitive -> binary(knn)": f"{FILTER_TREE} -> asymmetric -> costing -> binary(knn)",
    "boosting -> ovo -> knn": f"multiclass -> boosting -> {OVO} -> costing -> binary(knn)",
    "boosting -> ovo -> tree": f"multiclass -> boosting -> {OVO}(tree)",
    "boosting -> tree": f"binary -> boosting -> {WEIGHTING}(tree)",
    "binary -> costing -> knn": "binary -> costing -> binary(knn)",
    "asymmetric -> BaggingClassifier(estimator=knn)": (
        "asymmetric -> costing -> binary(BaggingClassifier(estimator=knn()))"
    ),
    # Arguments: a stage's defaults are dropped, and a learner's arguments sorted.
    "asymmetric(fp=1, fn=5, positive=bad) -> costing(draws=11) -> binary(knn)": (
        "asymmetric(positive=bad, fn=5, fp=1) -> costing -> binary(knn)"
    ),
    "costing(3) -> knn": "asymmetric -> costing(draws=3) -> binary(knn)",
    "ovo -> svm(kernel='poly', C=10,)": f"{OVO}(svm(C=10, kernel=poly))",
    "ovo -> logistic(solver=newton-cg)": f"{OVO}(logistic(solver=newton-cg))",
    "multiclass(classes=[b, a]) -> tree": "multiclass(tree, classes=[b, a])",
    # Layout and names.
    "ovo->svm": f"{OVO}(svm)",
    "\ufeff# pairs\r\novo()  # all of them\r\n\t-> svm\r\n": f"{OVO}(svm)",
    "(multiclass -> ovo) -> svm": f"{OVO}(svm)",
    "Multi-Class -> ALL_PAIRS -> SVM": f"{OVO}(svm)",
    "cost-sensitive -> binary(svm)": f"{FILTER_TREE} -> {WEIGHTING}(svm)",
    "oaa -> LinearSVM": "multiclass -> ovr -> binary(linear_svm)",
    "one_vs_rest -> redcomp.svm": "multiclass -> ovr -> binary(svm)",
    "ovo -> ExtraTreesClassifier(max_depth=4)": f"{OVO}(ExtraTreesClassifier(max_depth=4))",
}


@pytest.mark.parametrize(("text", "canonical"), CANONICAL.items())
def test_canonical_text_and_round_trip(text, canonical):
    plan = parse(text)
    assert str(plan) == canonical
    assert parse(canonical) == plan == pickle.loads(pickle.dumps(plan))
    assert hash(parse(canonical)) == hash(plan)


def test_different_pipelines_are_different_plans():
    assert parse("ovo -> svm") != parse("ovo -> svm(C=2)")
    assert parse("ovo -> svm") != str(parse("ovo -> svm"))


def test_graph_has_a_node_for_each_step_and_a_kind_on_each_edge():
    graph = parse("asymmetric(fn=5) -> costing(3) -> BaggingClassifier(estimator=tree(max_depth=2))").graph
    assert isinstance(graph, nx.DiGraph)
    assert [(node, data["role"], data["params"]) for node, data in graph.nodes(data=True)] == [
        ("asymmetric", "kind", {"fn": 5}),
        ("costing", "stage", {"draws": 3}),
        ("BaggingClassifier", "learner", {"estimator": "tree(max_depth=2)"}),
    ]
    assert list(graph.edges(data="kind")) == [
        ("asymmetric", "costing", "asymmetric"),
        ("costing", "BaggingClassifier", "binary"),
    ]
