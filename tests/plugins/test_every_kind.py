import pytest

from redcomp._plan.registry import installed
from redcomp.testing import check_kind

BUILT_IN = [entry.name for entry in installed().with_role("kind") if entry.builtin]
CALLS = ["asymmetric(fn=3)", "costsensitive(costs=[[0, 1], [2, 0]])", "quantile(q=[0.1, 0.9])"]


@pytest.mark.parametrize("name", BUILT_IN + CALLS)
def test_a_built_in_kind_passes_every_check(name):
    assert "its constant is the best under its row_losses" in check_kind(name)
