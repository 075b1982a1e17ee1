import pytest

from redcomp._plan.registry import installed
from redcomp.testing import check_stage

BUILT_IN = [entry.name for entry in installed().with_role("stage") if entry.builtin]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_stage_passes_every_check(name):
    assert "replay hands down the same problems" in check_stage(name)
