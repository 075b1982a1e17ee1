"""What the training rows must hold for a promise of equal rates, and what test rows show of it."""

import warnings

import numpy as np

from redcomp.plugin import Array, Finding, Predictions, Problem, State

from ._rates import Cells, cell_name, cells_where

_FEWEST_ROWS, _MOST_LISTED = 30, 12
_MOST_DEVIATIONS = 3.3  # chance alone passes this once in a thousand
_SOLVER_ERROR = 1e-9**0.5  # an excess that the linear program may leave
_AMONG = {"equalized_odds": " among the rows of each label", "equal_opportunity": " among the positive rows"}


def promise_of(constraint: str, slack: float) -> str:
    return (
        f"each group's rate of positive answers{_AMONG.get(constraint, '')} is within {slack:g} of "
        "everyone's, up to sampling error, if new rows are like the training rows and the learner has not "
        "memorised those"
    )


def check_groups(problem: Problem, constraint: str) -> None:
    cells = Cells.of(problem, constraint)
    counts, present = cells.totals(np.ones(problem.n_rows)), np.unique(problem.y[:, 1])
    if len(present) < 2:
        raise ValueError(
            f"fair compares groups, but sensitive is {problem.details[present[0]]} on every training row; "
            "give rows of two groups or more, or start the pipeline with binary"
        )

    def first_of(found: list[tuple[int, int]]) -> str:
        return cell_name(problem, constraint, found[0]) + f" (and {len(found) - 1} more)" * (len(found) > 1)

    if empty := cells_where((counts == 0) & np.isin(np.arange(len(counts)), present)[:, None]):
        warnings.warn(
            f"{constraint} needs rows of {first_of(empty)}, but training has none, so that rate is left "
            "free; add such rows, merge the group with another, or use constraint=demographic_parity",
            stacklevel=2,
        )
    if small := sorted(cells_where((counts > 0) & (counts < _FEWEST_ROWS)), key=counts.__getitem__):
        n_rows = int(counts[small[0]])
        warnings.warn(
            f"{first_of(small)} has only {n_rows} training row{'s' * (n_rows > 1)}, so on new rows its rate "
            f"may be off by {n_rows**-0.5:.0%}; give it {_FEWEST_ROWS} or more, or merge it with another",
            stacklevel=2,
        )


def check_mixture(
    constraint: str, slack: float, excess: float, duality_gap: float, rounds: int, constant_share: float
) -> None:
    """`excess` is how far the largest gap passes the slack. `duality_gap` is 0 unless the rounds ran out."""
    if excess > _SOLVER_ERROR:
        fault = f"was not met: the largest gap on the training rows is {slack + excess:.3g}"
        setting = "rounds or bound" if duality_gap else "bound"
    elif duality_gap:
        by_constants = f", by giving {constant_share:.0%} of rows a fixed answer" * bool(constant_share)
        fault = f"was met{by_constants}, but after rounds={rounds} the error may still be "
        fault, setting = f"{fault}{duality_gap:.2g} above the least", "rounds"
    else:
        return
    mend = f"raise exponentiated_gradient's {setting}, or fair's slack"
    warnings.warn(f"{constraint} within {slack:g} {fault}; {mend}", stacklevel=2)


def check_coins(cells: Cells, chances: Array, answers: Array, slack: float) -> None:
    """Equal rows share a coin, so the answers can miss a constraint that their chances meet."""
    tossed = cells.rates(answers)
    allowed = np.maximum(slack, np.abs(cells.gaps(chances))) + _MOST_DEVIATIONS * np.sqrt(tossed.noise)
    if ((tossed.noise > 0) & (np.abs(tossed.gap) > allowed)).any():
        warnings.warn(
            f"the answers of predict have a gap of {np.abs(tossed.gap).max():.3f} on the training rows, past "
            f"the slack of {slack:g}, since equal rows share a coin and many are equal; draw from "
            "predict_proba instead, or add a feature that tells rows apart",
            stacklevel=2,
        )


def training_record(cells: Cells, yes: Array, allowed: float) -> State:
    """What `judge` needs to know of the training rows."""
    rates = cells.rates(yes)
    return {"allowed": allowed, "size": rates.size, "noise": rates.noise}


def judge(problem: Problem, predictions: Predictions, constraint: str, record: State) -> Finding:
    """Two tests share the risk. That of the chances is the keener; that of the answers sees the coins too."""
    is_known = (problem.y >= 0).all(axis=1)
    cells = Cells.of(problem.derive(rows=is_known), constraint)
    expected, tossed = (cells.rates(yes[is_known]) for yes in (predictions.probabilities, predictions.labels))
    allowed = record["allowed"]
    of_expected, of_tossed = (
        float(each.chances(allowed, record["size"], record["noise"]).min()) for each in (expected, tossed)
    )
    chance = min(1.0, min(of_expected, of_tossed) * (1 + (predictions.probabilities % 1).any()))

    found = cells_where(expected.size > 0)
    widest = set(sorted(found, key=lambda cell: -abs(expected.gap[cell]))[:_MOST_LISTED])
    rates = [f"{cell_name(problem, constraint, c)} {expected.written(c)}" for c in found if c in widest]
    rates += [f"and {len(found) - len(widest)} with smaller gaps"] * (len(found) > len(widest))
    parts = [
        f"the largest gap is {np.abs(expected.gap).max():.3f}"
        if expected.noise.any()
        else "no two groups can be compared"
    ]
    if rates:
        parts.append(f"the rates of {problem.classes[1]}, with 95% intervals, are: {', '.join(rates)}")
    if Finding("", chance).is_broken and not Finding("", of_expected).is_broken:
        parts.append(
            f"the coins of predict make the gap {np.abs(tossed.gap).max():.3f}, and equal rows share a coin, "
            "so if many are equal draw from predict_proba instead"
        )
    if not is_known.all():
        parts.append(f"rows of a group or label that training lacked are left out ({(~is_known).sum():,})")
    return Finding("; ".join(parts), chance if expected.noise.any() else np.nan)
