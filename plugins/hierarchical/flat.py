from dataclasses import dataclass

from redcomp.plugin.kit.identity import Identity


@dataclass(frozen=True)
class Flat(Identity):
    """One class for each whole path. It ignores the tree."""

    name, source, target = "flat", "hierarchical", "multiclass"
