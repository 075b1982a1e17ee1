"""Decoding the answers of one model for each pair of classes.

The pairs are in the order of `itertools.combinations`, and yes means the pair's second class.
"""

import functools
from typing import Any

import numpy as np
from scipy import sparse

from .. import Array, Prediction, Predictions, Traced, Want
from .scores import normalise, squash

_DENSE_UP_TO = 64  # classes; beyond, nearly all of a dense product would multiply zeros


@functools.lru_cache(maxsize=16)
def _sides(n_classes: int) -> tuple[Any, Any, Any]:
    """Pairs × classes tables that mark each pair's first class, its second, and their difference."""
    first, second = (
        sparse.eye_array(n_classes, dtype=np.float32, format="csr")[side]
        for side in np.triu_indices(n_classes, 1)
    )
    tables = (first, second, second - first)
    return tuple(table.toarray() for table in tables) if n_classes <= _DENSE_UP_TO else tables


def most_wins(predictions: Predictions, n_classes: int, want: Want) -> Prediction:
    """A class scores its wins, plus a fraction from its summed scores that only breaks ties."""
    towards_second = _sides(n_classes)[2]
    scores = predictions.scores
    # If every answer were no, class c would win its games against the later classes.
    if_all_no = np.arange(n_classes - 1, -1, -1, dtype=np.float32)
    wins = predictions.labels.astype(np.float32) @ towards_second + if_all_no
    if want == "scores" or isinstance(scores, Traced):  # a graph cannot pick out the rows with ties
        return Prediction(scores=wins.astype(np.float64) + squash(scores @ towards_second))
    labels = wins.argmax(axis=1)
    if len(tied := np.flatnonzero(labels + wins[:, ::-1].argmax(axis=1) < n_classes - 1)):
        labels[tied] = (wins[tied].astype(np.float64) + squash(scores[tied] @ towards_second)).argmax(axis=1)
    return Prediction(labels=labels)


def narrowest_margins(scores: Array, n_classes: int) -> Array:
    """Each class's score in its worst game. Unlike a count of wins, it says how sure the winner is."""
    first, second = np.triu_indices(n_classes, 1)
    games = np.argsort(np.concatenate([second, first]), kind="stable").reshape(n_classes, -1)
    margins: Array = np.hstack([scores, -scores])[:, games].min(axis=2)
    return margins


def couple(second_given_pair: Array, n_classes: int) -> Array:
    """Class probabilities from pairwise ones (Price et al. 1995); exact for exact inputs."""
    first, second, _ = _sides(n_classes)
    s = second_given_pair.astype(np.float64).clip(1e-12, 1 - 1e-12)
    return normalise(1 / ((1 / s) @ second + (1 / (1 - s)) @ first - (n_classes - 2)))
