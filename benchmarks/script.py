"""What a user would write in place of `redcomp fit` and `predict`: pandas and scikit-learn, and nothing else.

python -m benchmarks.script fit DATA MODEL logistic|hgb
python -m benchmarks.script predict DATA MODEL ANSWERS
"""

import sys
from typing import Any

import joblib
import pandas as pd


def read(path: str) -> Any:
    table = pd.read_csv(path, parse_dates=["day"]) if path.endswith(".csv") else pd.read_parquet(path)
    table["day"] = (table["day"] - pd.Timestamp(0)).dt.days
    return table.astype({name: "category" for name in table if name.startswith("group")})


def build(learner: str) -> Any:
    if learner == "hgb":
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(random_state=0)
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
    )
    return make_pipeline(columns, LogisticRegression())


def main(command: str, data: str, model: str, last: str) -> None:
    X = read(data)
    y = X.pop("label")
    if command == "fit":
        joblib.dump(build(last).fit(X, y), model)
    else:
        pd.DataFrame({"label": joblib.load(model).predict(X)}).to_csv(last, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
