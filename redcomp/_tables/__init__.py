"""From a user's file to features and targets: file -> Table -> Dataset -> prepared matrix."""

from .dataset import Dataset, Roles, option_for, read_dataset
from .preparation import Preparation
from .reading import read_chunks, read_table
from .style import Style

__all__ = [
    "Dataset",
    "Preparation",
    "Roles",
    "Style",
    "option_for",
    "read_chunks",
    "read_dataset",
    "read_table",
]
