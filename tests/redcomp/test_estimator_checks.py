"""scikit-learn's own checks of an estimator. Binary and multiclass pipelines need no exemption."""

import numpy as np
import pytest
from sklearn.utils import estimator_checks

from redcomp import Reduction

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ONE_CLASS = ["binary(logistic)", "ovr -> logistic", "ovo -> tree"]
MULTILABEL = ["relevance -> logistic", "chain -> logistic", "powerset -> multiclass(logistic)"]

NOT_ZERO_ONE = [
    "check_classifier_data_not_an_array",
    "check_estimators_dtypes",
    "check_fit2d_1feature",
    "check_sample_weights_not_an_array",
    "check_sample_weights_not_overwritten",
    "check_sample_weights_pandas_series",
    "check_sample_weights_shape",
]
NO_LABEL_SETS = {
    **dict.fromkeys(NOT_ZERO_ONE, "its y holds a 2; the test below runs it on a 0/1 matrix"),
    "check_classifier_not_supporting_multiclass": "it expects a binary classifier's wording for a vector y",
    "check_classifiers_classes": "its y holds class names, not 0 and 1",
    "check_classifiers_regression_target": "its y is a vector, refused for its shape before its values",
    "check_classifiers_train": "it expects a vector of predictions for a matrix y",
    "check_decision_proba_consistency": "its y is a vector, which multilabel refuses",
    "check_estimator_sparse_array": "it expects two columns of probabilities for one label",
    "check_estimator_sparse_matrix": "it expects two columns of probabilities for one label",
}


def exemptions(model):
    if model.pipeline.startswith("powerset"):
        reason = (
            "a label's score is that of its best set and its probability a sum over sets, so ranks differ"
        )
        return NO_LABEL_SETS | {"check_classifier_multioutput": reason}
    return NO_LABEL_SETS if model.pipeline in MULTILABEL else {}


@estimator_checks.parametrize_with_checks(
    [Reduction(pipeline) for pipeline in ONE_CLASS + MULTILABEL], expected_failed_checks=exemptions
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


class OnOddLabels(Reduction):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, np.asarray(y) % 2, sample_weight)


@pytest.mark.parametrize("pipeline", MULTILABEL)
@pytest.mark.parametrize("check", NOT_ZERO_ONE)
def test_exempt_checks_pass_once_their_targets_are_zero_or_one(pipeline, check):
    getattr(estimator_checks, check)("Reduction", OnOddLabels(pipeline))
