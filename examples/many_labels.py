"""Tag rows from many labels with a label tree, and tune the threshold for F1."""

import numpy as np
from scipy import sparse
from sklearn.metrics import f1_score

from redcomp import Reduction

rng = np.random.default_rng(0)
print("Generated texts, each with two of 64 tags. A tag brings 4 of its 20 words; 20 more are noise.")
tags = 8 * rng.integers(8, size=(600, 1)) + rng.random((600, 8)).argsort(axis=1)[:, :2]
vocabulary = rng.integers(2000, size=(64, 20))
words = vocabulary[tags.repeat(4, axis=1), rng.integers(20, size=(600, 8))]
X, Y = np.zeros((600, 2000)), np.zeros((600, 64), dtype=int)
np.put_along_axis(X, np.hstack([words, rng.integers(2000, size=(600, 20))]), 1, axis=1)
np.put_along_axis(Y, tags, 1, axis=1)
X = sparse.csr_array(X)

micro_f1 = {}
for pipeline in ("plt -> logistic", "plt(top_k=2) -> logistic", "thresholds(folds=3) -> plt -> logistic"):
    model = Reduction(pipeline, random_state=0).fit(X[:480], Y[:480])
    micro_f1[pipeline] = f1_score(Y[480:], model.predict(X[480:]), average="micro")
    print(f"{pipeline:40} micro-F1 {micro_f1[pipeline]:.3f}")
print("Rare tags seldom reach a probability of one half, so ask for the top few or tune the threshold.")
