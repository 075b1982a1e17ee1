"""What several folders of built-ins use, and the kit does not offer."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from redcomp.plugin import Array

Metadata: TypeAlias = Mapping[str, Any]
Folds: TypeAlias = Iterable[tuple[Array, Array]]

FAINTEST = 1e-12  # a score of 0 means no, so this is the weakest score that takes a side
