"""With no majority class, some routes stay wrong however good the binary learner is."""

import numpy as np

from redcomp import Reduction

print("Generated data: in each of 300 situations one class has a chance of 40%, the other two 30%.")
print("The best answer errs 60% of the time. A full tree learns each binary problem perfectly.\n")

situations = np.arange(300)
chances = np.full((300, 3), 0.3)
chances[situations, situations % 3] = 0.4  # the classes take turns, so no rule for ties is lucky

# A row for each situation and class, weighted by its chance: the distribution itself, not a sample.
X, y = np.repeat(situations, 3)[:, None], np.tile([0, 1, 2], 300)

regret, consistent = {}, {}
for route in ["ovr(decode=random)", "ecoc(decode=hamming)", "ovo", "zero_one -> filter_tree"]:
    model = Reduction(f"{route} -> tree", random_state=0).fit(X, y, sample_weight=chances.ravel())
    chance_of_answer = chances[situations, model.predict(situations[:, None])]
    regret[route] = np.mean(chances.max(axis=1) - chance_of_answer)
    consistent[route] = model.plan_.guarantee(n_classes=3).consistent
    claim = "consistent" if consistent[route] else "not consistent"
    print(f"{route:<25} error {1 - chance_of_answer.mean():.1%}, regret {regret[route]:.1%}  ({claim})")

print("\nAsked 'this class or the rest?', a perfect learner always says the rest, which leaves a tie.")
print("Asked 'this class or that one?', it names the likelier.")
