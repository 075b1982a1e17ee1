"""Label sequences with a binary learner, so that each answer can lean on the ones before it."""

import numpy as np

from redcomp import Reduction

# A machine passes through four states in a cycle, and its sensors are too noisy to trust one at a time.
rng = np.random.default_rng(0)
n_runs, length = 400, 25
states = (rng.random((n_runs, length)) < 0.9).cumsum(axis=1).ravel() % 4
X = np.eye(4)[states] + rng.normal(scale=0.6, size=(len(states), 4))
y = np.array(["fill", "heat", "spin", "drain"])[states]
runs = np.arange(n_runs).repeat(length)
train, test = runs < 300, runs >= 300

print("The state of a machine at each of 25 moments. Accuracy on held-out runs:")
accuracy = {}
for what, stage in [
    ("each moment alone", "dagger(history=0)"),
    ("trained on true histories", "dagger(rounds=1)"),
    ("trained on its own mistakes too", "dagger"),
]:
    model = Reduction(f"sequence -> {stage} -> binary(logistic)").fit(X[train], y[train], groups=runs[train])
    accuracy[stage] = model.score(X[test], y[test], groups=runs[test])
    print(f"  {accuracy[stage]:.3f}  {what}: {model.pipeline}")
