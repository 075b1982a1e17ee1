"""Cross-validates the pipelines of a pattern on the same folds."""

from .api import compare, count_classes
from .contest import Contest, Standing
from .trials import Rows

__all__ = ["Contest", "Rows", "Standing", "compare", "count_classes"]
