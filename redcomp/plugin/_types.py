"""Type aliases of the plugin API."""

from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

Want: TypeAlias = Literal["labels", "scores", "probabilities", "distances"]
"""What is asked of a model. `labels` is its decision, whatever the kind: a class, a label set, a number."""

State: TypeAlias = dict[str, Any]
"""What a stage or kind learned. Plain data only: numbers, text, arrays, and lists or dicts of them."""
