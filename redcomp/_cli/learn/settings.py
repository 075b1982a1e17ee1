"""The options that shape a model, and so must stay as they were when it goes on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ..._model.reduction import Reduction
from ..._tables.preparation.hashed import HashedPreparation
from ..fitting import new_model
from ..given import Given
from ..options import DEFAULT_SEED

_LISTS = ("drop", "categorical", "text", "ids")
_FIXED = (*_LISTS, "weight", "label_separator", "seed", "bits", "interactions")
# Other data may have other names for these. Targets are compared by the columns that they come to.
_DEFAULTS = ("target", "labels", "column", "cost", "action", "propensity")


class Settings(NamedTuple):
    given: Given
    bits: int | None
    interactions: list[str] | None
    passes: int | None

    @property
    def options(self) -> dict[str, Any]:
        """Those that were given."""
        values = vars(self.given) | self._asdict()
        values["seed"] = None if values["seed"] == DEFAULT_SEED else values["seed"]
        return {name: values[name] for name in (*_FIXED, *_DEFAULTS) if values[name] not in (None, [])}

    def as_in(self, model: Reduction, recorded: Mapping[str, Any], name: str) -> Settings:
        """With the model's own value for each option that was left out. Another value is refused."""
        preparation, given = model.stack_.preparation, self.options
        prepare = model.prepare if isinstance(model.prepare, Mapping) else {}
        then = {option: prepare.get("id" if option == "ids" else option) for option in _LISTS}
        then |= {"seed": model.random_state, "bits": None, "interactions": None}
        if isinstance(preparation, HashedPreparation):
            then |= {"bits": preparation.bits, "interactions": preparation.interactions}
        then |= recorded
        for option in _FIXED:
            is_known = option in then or recorded
            if option in given and is_known and _meaning(given[option]) != _meaning(then.get(option)):
                flag = "--" + {"ids": "id"}.get(option, option).replace("_", "-")
                had = (
                    f"with {flag} {','.join(_meaning(then[option]))}"
                    if then.get(option)
                    else f"without {flag}"
                )
                raise ValueError(
                    f"{name} was made {had}, which cannot change; leave it out, or start a new model"
                )
        now = dict(recorded)
        for group in (_DEFAULTS[:2], _DEFAULTS[2:]):
            if given.keys() & set(group):
                now = {option: value for option, value in now.items() if option not in group}
        now |= given
        bits, interactions = now.pop("bits", None), now.pop("interactions", None)
        return Settings(replace(self.given, **now), bits, interactions, self.passes)

    def model(self, pipeline: str) -> Reduction:
        model = new_model(self.given, pipeline)
        if hashing := {
            name: value for name, value in self.options.items() if name in ("bits", "interactions")
        }:
            model.prepare = {**(model.prepare if isinstance(model.prepare, Mapping) else {}), **hashing}
        return model


def _meaning(value: Any) -> list[str]:
    values = [] if value is None else value if isinstance(value, list | tuple) else [value]
    return sorted(part.strip() for each in values for part in str(each).split(","))
