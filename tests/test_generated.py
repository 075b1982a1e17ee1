"""A seeded slice of the long form in fuzzing.py."""

import random

import fuzzing
import pytest


@pytest.mark.filterwarnings("ignore")
def test_any_text_gives_a_plan_or_a_pipeline_error():
    rng = random.Random(0)
    assert 20 < sum(fuzzing.check_pipeline(fuzzing.random_text(rng)) for _ in range(1000)) < 980


@pytest.mark.filterwarnings("ignore")
def test_any_file_gives_a_table_or_an_error_that_names_it():
    rng = random.Random(0)
    assert 20 < sum(fuzzing.check_file(rng) for _ in range(300)) < 280
