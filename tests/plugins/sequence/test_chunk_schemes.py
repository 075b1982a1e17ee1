import numpy as np
import pytest

from redcomp import parse
from redcomp.plugin import Prediction


def metrics(truth, predicted):
    truth, predicted, kind = np.array(truth.split()), np.array(predicted.split()), parse("sequence").kind
    encoding = kind.learn_encoding(np.concatenate([truth, predicted]), None)
    return kind.metrics(truth, Prediction(predicted), encoding, None, {"groups": [0] * len(truth)})


@pytest.mark.parametrize("letters", ["BIES", "BILU", "BMES"])
def test_last_and_single_tags_close_a_chunk(letters):
    # True chunks: 0-2, 3, 4, 6-7. Claimed: 0-2, 3, 4 (after a closed chunk), 6, 7.
    tags = "B-x I-x E-x S-x S-x O B-y E-y", "B-x I-x E-x E-x I-x O S-y S-y"
    found = metrics(*(each.translate(str.maketrans("BIES", letters)) for each in tags))
    assert found["chunk_f1"] == pytest.approx(2 * 3 / (4 + 5))


def test_sizes_are_not_chunks():
    assert "chunk_f1" not in metrics("S M L", "S M L")
