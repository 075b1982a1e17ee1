"""Curves from a score to the probability of yes. Each is a plain array of two rows."""

import numpy as np

from redcomp.plugin import Array

from ._held_out import without_certainty


def fit_curve(method: str, scores: Array, is_yes: Array, weight: Array) -> Array:
    """The knots of an isotonic curve, or a sigmoid's slope and intercept."""
    scores = np.zeros(len(scores)) if (clipped := without_certainty(scores)) is None else clipped
    return (_isotonic if method == "isotonic" else _sigmoid)(scores, is_yes, weight)


def apply_curve(method: str, curve: Array, scores: Array) -> Array:
    from scipy.special import expit

    chances: Array = (
        np.interp(scores, *curve) if method == "isotonic" else expit(curve[0] * scores + curve[1])
    )
    return chances


def _isotonic(scores: Array, is_yes: Array, weight: Array) -> Array:
    from sklearn.isotonic import IsotonicRegression

    fitted = IsotonicRegression(y_min=0, y_max=1).fit(scores, is_yes.astype(np.float64), weight)
    return np.array([fitted.X_thresholds_, fitted.y_thresholds_])


def _sigmoid(scores: Array, is_yes: Array, weight: Array) -> Array:
    from scipy.optimize import minimize
    from scipy.special import expit

    yes, no = weight[is_yes].sum(), weight[~is_yes].sum()
    if not (yes and no):
        return np.array([[0], [np.inf if yes else -np.inf]])
    # Platt's softened targets keep the slope finite when the scores separate the classes.
    target = np.where(is_yes, (yes + 1) / (yes + 2), 1 / (no + 2))
    centre, spread = np.median(scores), np.ptp(scores) or 1
    design = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])
    share = weight / weight.sum()

    def log_loss(line: Array) -> tuple[float, Array]:
        z = design @ line
        return share @ (np.logaddexp(0, z) - target * z), (share * (expit(z) - target)) @ design

    slope, intercept = minimize(log_loss, np.zeros(2), jac=True, method="BFGS", tol=1e-8).x
    return np.array([[slope / spread], [intercept - slope * centre / spread]])
