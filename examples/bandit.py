"""Learn to read digits from a log of random guesses, in which each guess was only marked right or wrong."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from redcomp import Reduction

X, digit = load_digits(return_X_y=True)
guess = np.random.default_rng(0).integers(10, size=len(X))
X, reward, chance = X / 16, guess == digit, np.full(len(X), 0.1)
train, test = train_test_split(np.arange(len(X)), random_state=0)

print(f"The logged guesses are right for {reward.mean():.0%} of the digits. No model sees a true digit.")
for pipeline in ("bandit -> offset_tree -> logistic", "bandit -> doubly_robust -> csoaa -> ridge"):
    policy = Reduction(pipeline, random_state=0)
    policy.fit(X[train], reward[train], action=guess[train], propensity=chance[train])
    estimate = policy.score(X[test], reward[test], action=guess[test], propensity=chance[test])
    accuracy = np.mean(policy.predict(X[test]) == digit[test])
    print(f"{pipeline}: accuracy {accuracy:.2f}; estimated from the held-out log alone, {estimate:.2f}")
