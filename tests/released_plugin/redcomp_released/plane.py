"""A fused learner whose block is saved as plain arrays."""

import numpy as np

from redcomp.plugin import Block, Learner, Prediction


class Planes(Block):
    def __init__(self, slopes, heights):
        self.slopes, self.heights = slopes, heights

    def answer(self, features, which, want):
        return Prediction(labels=np.asarray(features.matrix()) @ self.slopes[which].T + self.heights[which])

    def to_state(self):
        return {"slopes": self.slopes, "heights": self.heights}


class Plane(Learner):
    """Least squares."""

    name = "plane"
    estimators = dict.fromkeys(["regression"], "sklearn.linear_model.LinearRegression")

    def fit_batch(self, batch):
        fitted = batch.fit_each(range(len(batch.leaves)))
        return Planes(np.array([m.coef_ for m in fitted]), np.array([m.intercept_ for m in fitted]))

    def block_from(self, state):
        return Planes(state["slopes"], state["heights"])
