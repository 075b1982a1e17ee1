"""What `compare` found out about one pipeline."""

from typing import Literal, NamedTuple

Role = Literal["reduction", "native", "baseline"]


class Standing(NamedTuple):
    """One row of the leaderboard. Times are seconds for one fold. `score` is NaN if no fold was scored."""

    pipeline: str
    score: float
    std: float
    tied: bool
    fit_time: float
    predict_time: float
    n_models: int | None
    guarantee: str
    role: Role
    folds: int
    note: str
