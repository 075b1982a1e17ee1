"""The `step__name` values of `set_params`, handed to steps as they are resolved."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from .._language.errors import Fault, did_you_mean
from .names import Names
from .parameters import Given
from .registry import Entry


class Overrides:
    def __init__(self, names: Names, params: Mapping[str, Any] | None) -> None:
        if not isinstance(params, Mapping | None):
            raise Fault(f"params must be a dict of step__name keys and values, not {params!r}", None)
        self._names = names
        self._params = dict(params or {})
        for key in self._params:
            if not isinstance(key, str) or "__" not in key:
                raise Fault(f"the parameter {key!r} must be written as step__name, such as svm__C", None)
        self._unused = dict.fromkeys(self._params)
        self._seen: Counter[str] = Counter()
        self._ids: list[str] = []

    def next_step(self, entry: Entry) -> tuple[str, dict[str, Given]]:
        """The id of the next step with this name, and its values. Numbered keys win."""
        name = self._names.spelling(entry)
        self._seen[name] += 1
        number = self._seen[name]
        general, numbered = {}, {}
        for key, value in self._params.items():
            step, _, parameter = key.partition("__")
            stem, _, suffix = step.rpartition("_")
            if self._names.same_step(step, entry):
                general[parameter] = Given(value, None)
            elif suffix == str(number) and self._names.same_step(stem, entry):
                numbered[parameter] = Given(value, None)
            else:
                continue
            self._unused.pop(key, None)
        self._ids.append(name if number == 1 else f"{name}_{number}")
        return self._ids[-1], general | numbered

    def check_all_used(self) -> None:
        for key in self._unused:
            step = key.partition("__")[0]
            mend = did_you_mean(step, self._ids, f"its steps are {', '.join(self._ids)}")
            raise Fault(f"the parameter {key!r} names no step of the pipeline; {mend}", None)
