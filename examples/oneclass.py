"""Find malignant tumours with detectors that have seen only benign ones."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from redcomp import Reduction

X, is_benign = load_breast_cancer(return_X_y=True)
train, fresh = train_test_split(X[is_benign == 1], test_size=0.4, random_state=0)
print(f"Wisconsin breast cancer data: {len(train)} benign rows to learn from, 10% false alarms allowed.\n")

false_alarms, found = {}, {}
for below in ["gaussian", "knn", "svdd", "outliers -> binary(logistic)"]:
    pipeline = f"oneclass(reject=0.1) -> {below}"
    model = make_pipeline(StandardScaler(), Reduction(pipeline, random_state=0)).fit(train)
    false_alarms[below] = (model.predict(fresh) == -1).mean()
    found[below] = (model.predict(X[is_benign == 0]) == -1).mean()
    print(pipeline)
    print(f"  rejects {false_alarms[below]:.0%} of new benign rows, {found[below]:.0%} of malignant")
