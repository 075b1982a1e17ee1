"""Predict numbers with a learner that only says yes or no."""

from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error

from redcomp import Reduction

X, y = make_friedman1(800, n_features=5, noise=0.5, random_state=0)
print("Friedman's curved surface: 400 rows to train, 400 to test.\n")

rmse = {}
for pipeline in ["regression(ridge)", "regression -> binary(svm(C=10))"]:
    model = Reduction(pipeline).fit(X[:400], y[:400])
    rmse[pipeline] = root_mean_squared_error(y[400:], model.predict(X[400:]))
    print(f"{model.plan_}\n  root mean squared error {rmse[pipeline]:.2f}")
