"""Newton's method and L-BFGS, stepping all leaves at once."""

from collections import deque

import numpy as np

from redcomp.plugin import Array

from .losses import LOGISTIC
from .objective import Evaluable, Evaluation

_MEMORY = 5  # more pairs saved no passes
_LEAVES_IN_CACHE = 128  # whose Hessians are copied and solved at once
_DOUBT = 300  # by what factor L-BFGS's own estimate must beat the gap where nothing proves it


class Newton:
    """For few features: all leaves' Hessians are one matrix product."""

    needs_hessians = True
    doubt = 1

    def __init__(self, objective: Evaluable) -> None:
        self._is_smooth = objective.loss.is_smooth
        self._jitter = 8 * np.finfo(objective.dtype).eps

    def window(self, n_passes: int) -> int:
        """A Newton step foresees all that is left to gain, unless rows may yet leave a hinge."""
        return 0 if self._is_smooth else 1

    def most_to_gain(self, at: Evaluation, which: Array) -> Array | float:
        return np.inf

    def learn(self, move: Array, change: Array) -> None:
        pass

    def keep(self, wanted: Array) -> None:
        pass

    def direction(self, at: Evaluation) -> Array:
        steps = -at.gradient
        for start in range(0, len(steps), _LEAVES_IN_CACHE):
            some = slice(start, start + _LEAVES_IN_CACHE)
            hessians = at.curvature[some].astype(np.float64)
            diagonals = np.einsum("ijj->ij", hessians)
            diagonals += self._jitter * diagonals + 1e-30
            steps[some] = np.linalg.solve(hessians, steps[some, :, None])[..., 0]
        return steps


class Lbfgs:
    """For many features, or sparse ones. Its first guess at each Hessian comes from the shared X."""

    needs_hessians = False
    doubt = _DOUBT

    def __init__(self, objective: Evaluable, widths: Array, hessians: Array | None = None) -> None:
        """`hessians` are a better first guess, one for each leaf."""
        basis, dtype = objective.basis, objective.dtype
        self._inverses = None if hessians is None else np.linalg.inv(hessians).astype(dtype)
        self._spread = basis.spread.astype(dtype)
        self._penalty = np.tile(basis.penalty.astype(dtype), (len(widths), 1))
        # An infinite penalty holds a leaf at 0 in the columns that it does not see.
        self._penalty[:, :-1][np.arange(len(basis.penalty) - 1) >= widths[:, None]] = np.inf
        self._centre = None if basis.centre is None else np.append(basis.centre, 0).astype(dtype)
        self._history: deque[tuple[Array, Array, Array]] = deque(maxlen=_MEMORY)
        self._free = basis.free
        self._share = 7 if objective.loss.is_smooth else 3

    def window(self, n_passes: int) -> int:
        """The slower the descent, the more of it must be seen to have gained nothing."""
        return max(2, n_passes // self._share)

    def most_to_gain(self, at: Evaluation, which: Array) -> Array | float:
        """What a step would promise these leaves if only the regulariser curved, which bounds their gain.

        The method's own promise is far too low where the loss is flatter than X suggests, as by outliers.
        """
        gradient = at.gradient[which]
        flattest = self._penalty[which] + 1e-30
        if self._free is not None:
            flattest[:, self._free] += at.curvature[which] * self._spread[self._free]
        scaled = gradient / flattest if self._free is None else self._precondition(gradient, flattest)
        bound: Array = np.vecdot(gradient, scaled) / 2
        return bound

    def learn(self, move: Array, change: Array) -> None:
        bend = np.vecdot(move, change)
        self._history.append((move, change, np.divide(1, bend, out=np.zeros_like(bend), where=bend > 1e-30)))

    def keep(self, wanted: Array) -> None:
        self._penalty = self._penalty[wanted]
        self._inverses = None if self._inverses is None else self._inverses[wanted]
        self._history = deque(((s[wanted], y[wanted], rho[wanted]) for s, y, rho in self._history), _MEMORY)

    def direction(self, at: Evaluation) -> Array:
        diagonal = np.multiply.outer(at.curvature.astype(self._spread.dtype) + 1e-30, self._spread)
        diagonal += self._penalty
        q, scratch, alphas = -at.gradient, np.empty_like(at.gradient), []
        for move, change, rho in reversed(self._history):
            alphas.append(rho * np.vecdot(move, q))
            q -= np.multiply(alphas[-1][:, None], change, out=scratch)
        q = self._first_guess(q, diagonal)
        if self._history:
            _, change, rho = self._history[-1]
            stiffness = rho * np.vecdot(change, self._first_guess(change, diagonal))
            q /= np.where(stiffness > 0, stiffness, 1)[:, None]
        for (move, change, rho), alpha in zip(self._history, reversed(alphas), strict=True):
            q += np.multiply((alpha - rho * np.vecdot(change, q))[:, None], move, out=scratch)
        return q

    def _first_guess(self, vectors: Array, diagonal: Array) -> Array:
        if self._inverses is None:
            return self._precondition(vectors, diagonal)
        guess: Array = np.vecdot(self._inverses, vectors[:, None])
        return guess

    def _precondition(self, vectors: Array, diagonal: Array) -> Array:
        if self._centre is None:
            return vectors / diagonal
        # Scale as if the features were centred, which sparse ones cannot be.
        scaled: Array = vectors[:, -1:] * -self._centre
        scaled += vectors
        scaled /= diagonal
        scaled[:, -1] -= scaled @ self._centre
        return scaled


def minimise(
    objective: Evaluable, method: Newton | Lbfgs, gap: float, max_iter: int, start: Array | None = None
) -> tuple[Array, Array]:
    """Each leaf's solution, or as near as it came, and whether it converged.

    A leaf is done when it provably has less than `gap` of its objective to gain. Failing proof, its next
    step's promise and the gain of the method's window of latest passes must both be below that, by the
    method's factor of doubt.
    """
    leaves = np.arange(objective.n_leaves)
    theta = np.zeros((len(leaves), len(objective.basis.penalty)), dtype=objective.dtype)
    theta += 0 if start is None else start
    solutions, converged = np.zeros(theta.shape), np.zeros(len(leaves), dtype=bool)
    at = objective.evaluate(leaves, theta, hessians=method.needs_hessians)
    step, failed = np.ones(len(leaves)), np.zeros(len(leaves), dtype=bool)
    past_values = [at.value.copy()]
    stretches = method.needs_hessians and objective.loss == LOGISTIC
    noise = 16 * np.finfo(objective.precision).eps
    for count in range(1, max_iter + 1):
        direction = method.direction(at)
        slope, window = np.vecdot(direction, at.gradient), method.window(count)
        gained = past_values[-1 - window][leaves] - at.value if window < count else np.inf
        goal = gap * at.value
        done = np.maximum(2 * np.abs(slope), gained) <= goal / method.doubt
        near = np.flatnonzero(np.abs(slope) <= goal / 2)
        done[near] |= method.most_to_gain(at, near) <= goal[near]
        wanted = ~done & (slope <= 0) & (step > 1e-9) & (count < max_iter)
        solutions[leaves[~wanted]], converged[leaves[done]] = theta[~wanted], True
        if not window:
            solutions[leaves[done]] += direction[done]
        if not wanted.any():
            break
        if not wanted.all():
            leaves, theta, direction, slope, step, failed = (
                a[wanted] for a in (leaves, theta, direction, slope, step, failed)
            )
            at = Evaluation(*(a[wanted] for a in at))
            method.keep(wanted)

        # Where the loss flattens out, a Newton step that promises much of the objective falls short by half.
        full_step = 1 + np.minimum(-1.5 * slope / at.value, 1) if stretches else 1
        # The line search costs no pass of its own: a leaf whose step fails tries a shorter one in the next.
        step = np.where(failed, step, full_step).astype(theta.dtype)
        move = np.multiply(step[:, None], direction, out=direction)
        moved = theta + move
        trial = objective.evaluate(leaves, moved, hessians=method.needs_hessians)
        method.learn(move, trial.gradient - at.gradient)
        rise = trial.value - at.value
        failed = ~(rise <= 1e-4 * step * slope + noise * at.value)
        lowest_on_parabola = np.nan_to_num(-slope * step / (2 * (rise - slope * step)))
        step = np.where(failed, step * lowest_on_parabola.clip(0.1, 0.5), 1)
        for new, old in zip((moved, *trial), (theta, *at), strict=True):
            new[failed] = old[failed]
        theta, at = moved, trial
        past_values.append(np.zeros(objective.n_leaves))
        past_values[-1][leaves] = at.value
    return solutions, converged
