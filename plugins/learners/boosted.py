"""Gradient-boosting libraries, which redcomp does not install."""

from typing import Any

from redcomp.plugin import Kind, Learner


class LightGbm(Learner):
    """LightGBM's boosted trees, if the package lightgbm is installed."""

    name = "lightgbm"
    aliases = ("lgbm",)
    estimators = dict.fromkeys(["binary", "multiclass"], "lightgbm.LGBMClassifier") | {
        "regression": "lightgbm.LGBMRegressor"
    }

    def build(self, kind: Kind) -> Any:
        return super().build(kind).set_params(verbose=-1)  # or every leaf prints its own log

    def min_rows(self, estimator: Any) -> int:
        return 2


class XgBoost(Learner):
    """XGBoost's boosted trees, if the package xgboost is installed."""

    name = "xgboost"
    aliases = ("xgb",)
    estimators = dict.fromkeys(["binary", "multiclass"], "xgboost.XGBClassifier") | {
        "regression": "xgboost.XGBRegressor"
    }
