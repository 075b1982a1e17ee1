"""Gradient-boosting libraries, which redcomp does not install."""

from typing import Any

from redcomp.plugin import Kind, Learner


class LightGbm(Learner):
    """LightGBM's boosted trees, if the package lightgbm is installed."""

    name = "lightgbm"
    aliases = ("lgbm",)
    estimators = dict.fromkeys(["binary", "multiclass"], "lightgbm.sklearn.LGBMClassifier") | {
        "regression": "lightgbm.sklearn.LGBMRegressor"
    }
    trusted = ("lightgbm.basic.Booster", "collections.OrderedDict")

    def build(self, kind: Kind) -> Any:
        # Otherwise every leaf prints a log, and takes every core even inside a worker.
        return super().build(kind).set_params(verbose=-1, n_jobs=0)

    def min_rows(self, estimator: Any) -> int:
        return 2


class XgBoost(Learner):
    """XGBoost's boosted trees, if the package xgboost is installed."""

    name = "xgboost"
    aliases = ("xgb",)
    estimators = dict.fromkeys(["binary", "multiclass"], "xgboost.sklearn.XGBClassifier") | {
        "regression": "xgboost.sklearn.XGBRegressor"
    }
    trusted = ("xgboost.core.Booster", f"{__package__}._xgboost.XGBClassifier")
