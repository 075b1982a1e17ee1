from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from redcomp.plugin import (
    Array,
    Finding,
    Guarantee,
    Prediction,
    Predictions,
    Problem,
    Range,
    Rounds,
    Stage,
    State,
    Want,
    hookimpl,
)
from redcomp.plugin.kit.coins import row_uniforms

from .._shared import ratio
from ._promise import check_groups, check_mixture, judge, promise_of, training_record
from ._rates import Cells
from .kind import Fair

_STEP = 2.0  # of the exponents, over the bound
_STRETCHES = (0.5, 1, 2)  # a learner minimises only a stand-in for the cost, so it may answer too weakly
_PLAIN = np.array([1.0, -1.0])  # what yes costs more than no, on a negative row and on a positive one
_ROUNDING = 1e-9


@dataclass(frozen=True)
class ExponentiatedGradient(Stage):
    """Put a price on each group's gap, learn the cheapest answers at those prices, and mix the models.

    The prices add up to at most `bound`. It stops after `rounds`, or once no new model could lower the
    mixture's error by `tolerance`.

    Agarwal, Beygelzimer, Dudík, Langford and Wallach (2018), A reductions approach to fair classification.
    """

    rounds: Annotated[int, Range(1)] = 50
    tolerance: Annotated[float, Range(0)] = 0.001
    bound: Annotated[float, Range(0, strict=True)] = 100.0

    name, source, target = "exponentiated_gradient", "fair", "asymmetric"
    adds = ("costs",)
    gives, makes = (), ("probabilities",)
    export_obstacle = "it tosses coins, unless its mixture turns out to have one member"

    @hookimpl
    def transform_data(self, problem: Problem, kind: Fair, state: State, replay: bool) -> Rounds:
        members = [None] * len(state["weights"]) if replay else (yield from self._play(problem, kind, state))
        yield [
            _response(problem, costs, model=model, name=f"{weight:.1%} of the mixture")
            for costs, weight, model in zip(state["costs"], state["weights"], members, strict=True)
        ]

    def _play(self, problem: Problem, kind: Fair, state: State) -> Rounds:
        """Fills in the state, and gives the models that have weight."""
        check_groups(problem, kind.constraint)
        cells = Cells.of(problem, kind.constraint)
        costs, models, answers, errors, violations = list[Array](), [], [], [], []

        def respond(tables: list[Array]) -> Rounds:
            fitted = yield [_response(problem, table, keep=False) for table in tables]
            for table, model, yes in zip(tables, fitted, (yield fitted.ask(problem)).T, strict=True):
                costs.append(table)
                models.append(model)
                answers.append(yes)
                errors.append(np.average(yes != problem.y[:, 0], weights=cells.weight))
                violations.append(np.multiply.outer([1, -1], cells.gaps(yes)).ravel() - kind.slack)

        # Always no and always yes have no gaps, so with them some mixture meets the constraint.
        ones = np.ones((cells.n_groups, 2))
        yield from respond([ones, -ones, ones * _PLAIN])
        weights, prices, value = _best_mixture(errors, violations, self.bound)
        exponents, duality_gap = np.zeros(len(prices)), 0.0
        for _ in range(self.rounds):
            if not prices.any():  # the constraint costs nothing
                duality_gap = 0.0
                break
            exponents += _STEP / self.bound * violations[-1]
            powers = np.exp(np.append(exponents, 0) - exponents.max(initial=0))
            tried = [*np.outer(_STRETCHES, prices), self.bound * powers[:-1] / powers.sum()]
            yield from respond([_costs_at(each, cells) for each in tried])
            duality_gap = value - float(np.min(errors + np.array(violations) @ prices))
            weights, prices, value = _best_mixture(errors, violations, self.bound)
            if duality_gap <= self.tolerance + _ROUNDING:
                break

        kept = [m for m in np.argsort(-weights, kind="stable") if weights[m] > _ROUNDING]
        excess = max(0.0, float((weights @ violations).max()))
        left = duality_gap if duality_gap > self.tolerance + _ROUNDING else 0
        check_mixture(kind.constraint, kind.slack, excess, left, self.rounds, weights[:2].sum())
        state["weights"], state["costs"] = weights[kept] / weights[kept].sum(), np.array(costs)[kept]
        state["duality_gap"], state["seed"] = duality_gap, int(problem.rng.integers(2**63))
        allowed = kind.slack + min(excess, (1 + 2 * duality_gap) / self.bound)
        state["training"] = training_record(cells, state["weights"] @ [answers[m] for m in kept], allowed)
        return [models[m] for m in kept]

    @hookimpl
    def transform_prediction(
        self, predictions: Predictions, problem: Problem, state: State, want: Want
    ) -> Prediction:
        votes, weights = predictions.labels, state["weights"]
        # The weights' sum may miss 1 by a rounding error, which would leave a sure answer to the coin.
        yes = np.where(votes.all(axis=1), 1.0, (votes * weights).sum(axis=1))
        if want == "probabilities" or len(weights) == 1:
            return Prediction(probabilities=yes)
        return Prediction(labels=row_uniforms(problem.X, state["seed"], 1)[:, 0] < yes)

    @hookimpl
    def guarantee(self, kind: Fair) -> Guarantee:
        return Guarantee(
            models=3 + self.rounds * (len(_STRETCHES) + 1),
            note="if the step below always finds the cheapest answers, its training error is within twice "
            "the duality gap of the least that meets the constraint",
            promise=promise_of(kind.constraint, kind.slack),
        )

    @hookimpl
    def test_promise(self, problem: Problem, predictions: Predictions, kind: Fair, state: State) -> Finding:
        return judge(problem, predictions, kind.constraint, state["training"])


def _costs_at(prices: Array, cells: Cells) -> Array:
    """What yes adds to the Lagrangian for each group and label, per unit of a row's share of the weight."""
    shares = cells.masses / cells.weight.sum()
    too_high, too_low = prices.reshape(2, *shares.shape) * (shares > 0)
    net = too_high - too_low
    costs = _PLAIN + (ratio(net, shares) - ratio(net.sum(axis=0), shares.sum(axis=0))) @ cells.events
    return np.asarray(costs.round(9))  # the linear program's prices make exact ties


def _response(problem: Problem, costs: Array, **options: Any) -> Problem:
    """The label is the cheaper answer, and a mistake costs the difference. A new group has no price."""
    label, group = problem.y.T
    of_yes = np.vstack([costs, _PLAIN])[group, label]
    return problem.derive(y=of_yes < 0, cost=np.abs(of_yes), **options)


def _best_mixture(errors: list[float], violations: list[Array], bound: float) -> tuple[Array, Array, float]:
    """The saddle point among the models so far: their weights, the prices, and the Lagrangian there."""
    from scipy.optimize import linprog

    # The last variable is the worst violation, each unit of which costs `bound`.
    table = np.column_stack([*violations, -np.ones(len(violations[0]))])
    in_mixture = [[1] * len(errors) + [0]]
    found = linprog([*errors, bound], table, np.zeros(len(table)), in_mixture, [1], method="highs-ds")
    return found.x[:-1], np.maximum(-found.ineqlin.marginals, 0), float(found.fun)
