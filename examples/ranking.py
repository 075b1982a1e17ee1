"""Rank the results of searches with a binary learner that compares two at a time."""

import numpy as np

from redcomp import Reduction

# Made-up searches of 20 results each. Relevance is graded within a search, from a hidden quality.
rng = np.random.default_rng(0)
search = np.arange(200).repeat(20)
merit, topic = rng.normal(size=(len(search), 2)), rng.normal(size=200)[search]
place = (merit.sum(axis=1) + rng.normal(0, 0.3, len(search))).reshape(200, 20).argsort().argsort().ravel()
relevance = np.digitize(place, [14, 18])
# The first feature also swings with the topic, which says nothing about the order within a search.
X = np.column_stack([merit[:, 0] + 5 * topic, merit[:, 1]])
train, test = search < 100, search >= 100

ndcg = {}
for pipeline in ["ranking -> binary(logistic)", "ranking -> regression(ridge)"]:
    model = Reduction(pipeline, random_state=0).fit(X[train], relevance[train], groups=search[train])
    ndcg[pipeline] = model.score(X[test], relevance[test], groups=search[test])
    print(f"NDCG at 10 is {ndcg[pipeline]:.3f} for {model.plan_}")
print("Comparing two results of one search cancels what they share; regression has to explain it.")
