import pytest

from redcomp._plan.registry import installed
from redcomp.testing import check_stage

BUILT_IN = [entry.name for entry in installed().with_role("stage") if entry.builtin]
# These meet every kind and have no choices to vary. A few members show what many would, odd or even.
SMALLER = {
    "bagging": ["bagging(members=3)"],
    "costing": ["costing(draws=3)", "costing(draws=4)"],
    "subsample": ["subsample(rows=14)"],
}
SLOW = {"chain", "copy", "rakel", "thresholds", "vote"}
CALLS = [
    pytest.param(call, marks=[pytest.mark.long] * (name in SLOW))
    for name in BUILT_IN
    for call in SMALLER.get(name, [name])
]


@pytest.mark.parametrize("name", CALLS)
def test_a_built_in_stage_passes_every_check(name):
    assert "replay hands down the same problems" in check_stage(name)
