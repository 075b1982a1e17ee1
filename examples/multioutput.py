"""Predict several categories at once, one by one or as whole combinations."""

import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from redcomp import Reduction

X, digit = load_digits(return_X_y=True)
print("Handwritten digits, with three outputs worked out from each: parity, size, remainder by 3.")
Y = pd.DataFrame(
    {
        "parity": ["odd" if d % 2 else "even" for d in digit],
        "size": pd.cut(digit, [-1, 2, 6, 9], labels=["small", "medium", "large"]),
        "remainder": digit % 3,
    }
)
X_train, X_test, Y_train, Y_test = train_test_split(X, Y, random_state=0)

scores = {}
for stage in ("relevance", "chain", "powerset"):
    model = Reduction(f"multioutput -> {stage} -> binary(ridge)").fit(X_train, Y_train)
    scores[stage] = model.score(X_test, Y_test)
    print(f"{stage:<10} has all three right for {scores[stage]:.1%} of the held-out rows")

print(f"Predictions have the form of the targets:\n{model.predict(X_test[:3])}")
