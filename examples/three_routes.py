"""Choose among three routes, where ignoring costs never picks the best one."""

import numpy as np
import pandas as pd

from redcomp import Reduction

print("Generated data: each day either A or B is jammed (120 minutes) and the other clear (30).")
print("C always takes 45, so it is never the day's fastest, yet it is the fastest on average.")

rng = np.random.default_rng(0)
a_is_jammed = rng.random(2000) < 0.5
minutes = pd.DataFrame({"A": np.where(a_is_jammed, 120, 30), "B": np.where(a_is_jammed, 30, 120), "C": 45})
X = np.ones((2000, 1))  # nothing foretells the jam
train, test = slice(0, 1000), slice(1000, None)

# One model learns only which route was fastest. The other learns from what every route cost.
models = {
    "ignoring costs": Reduction("multiclass -> binary").fit(X[train], minutes[train].idxmin(axis="columns")),
    "using costs": Reduction("costsensitive -> binary").fit(X[train], minutes[train]),
}

routes, mean_minutes = {}, {}
for name, model in models.items():
    chosen = model.predict(X[test])
    routes[name] = sorted(set(chosen))
    mean_minutes[name] = np.mean([minutes.at[day, route] for day, route in enumerate(chosen, test.start)])
    print(f"{name:>14}: takes {' or '.join(routes[name])}, {mean_minutes[name]:.1f} minutes a day")
    print(f"{'':>14}  {model.plan_}")
