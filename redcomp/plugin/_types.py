"""Type aliases of the plugin API, and the versions of state."""

from typing import Any, ClassVar, Literal, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

Want: TypeAlias = Literal["labels", "scores", "probabilities", "distances"]
"""What is asked of a model. `labels` is its decision, whatever the kind: a class, a label set, a number."""

State: TypeAlias = dict[str, Any]
"""What a stage or kind learned. Plain data only: numbers, text, arrays, and lists or dicts of them."""


class Stateful:
    """What kinds, stages and learners share: model files keep their state, which must outlive their code."""

    state_version: ClassVar[int] = 1
    """Raise it when the form of a stage's state, a kind's encoding or a block's `to_state` changes."""

    def upgrade(self, state: State, version: int) -> State:
        """Today's form of a state that was saved under an earlier `state_version`."""
        raise ValueError(f"{type(self).__name__} cannot read its state of version {version}; fit it again")
