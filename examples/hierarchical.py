"""Predict a path down a tree of categories, with one multiclass problem at each parent."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from redcomp import Reduction

PATHS = [
    "loop/0",
    "line/1",
    "curve/2",
    "curve/3",
    "line/4",
    "curve/5",
    "loop/tail/6",
    "line/7",
    "loop/8",
    "loop/tail/9",
]

X, digit = load_digits(return_X_y=True)
print(f"Handwritten digits, sorted by shape: {', '.join(sorted(PATHS))}.")
X_train, X_test, y_train, y_test = train_test_split(X, [PATHS[d] for d in digit], random_state=0)

scores = {}
for stage in ("per_parent", "flat"):
    model = Reduction(f"hierarchical -> {stage} -> binary(svm)").fit(X_train, y_train)
    scores[stage] = model.score(X_test, y_test)
    print(f"{stage:<10} has the whole path right for {scores[stage]:.1%} of the held-out rows")

print(f"The first predictions: {', '.join(model.predict(X_test[:3]))}")
