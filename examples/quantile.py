"""Give a range for a delivery time, from a classifier."""

import numpy as np

from redcomp import Reduction

rng = np.random.default_rng(0)
km = rng.uniform(1, 20, size=(3000, 1))
minutes = 10 + 2 * km[:, 0] * rng.lognormal(sigma=0.5, size=3000)
print("Generated deliveries, whose delays have a long tail and grow with the distance.\n")

model = Reduction("quantile(q=[0.1, 0.5, 0.9]) -> binary(logistic)").fit(km[:2000], minutes[:2000])
for distance in (3, 8, 15):
    early, usual, late = model.predict([[distance]])[0]
    print(f"{distance:2} km: about {usual:.0f} minutes, most likely {early:.0f} to {late:.0f}")

early, _, late = model.predict(km[2000:]).T
inside = (early <= minutes[2000:]) & (minutes[2000:] <= late)
print(f"\nThe ranges aim to hold 80% of new deliveries, and hold {inside.mean():.0%}.")
