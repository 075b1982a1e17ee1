"""Predict ratings more closely by saying that they have an order."""

import numpy as np

from redcomp import Reduction

rng = np.random.default_rng(0)
ratings = np.array(["awful", "poor", "fair", "good", "superb"])
X = rng.normal(size=(1200, 10))
position = np.digitize(X.sum(axis=1) + rng.normal(size=1200), [-3, -1, 1, 3])
print("Generated ratings on a scale of five: 200 rows to train, 1,000 to test.\n")

steps_off = {}
for pipeline in ["ordinal(order=[awful, poor, fair, good, superb]) -> binary", "multiclass -> binary"]:
    model = Reduction(pipeline).fit(X[:200], ratings[position[:200]])
    predicted = (model.predict(X[200:])[:, None] == ratings).argmax(axis=1)
    steps_off[pipeline] = np.abs(predicted - position[200:]).mean()
    print(f"{model.plan_}\n  {steps_off[pipeline]:.2f} steps off on average")
