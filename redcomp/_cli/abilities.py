"""The ways in which a plan can run, besides a fit in memory."""

from contextlib import suppress
from typing import NamedTuple

from .._export.foreseeing import why_no_export
from .._model.rehearsal import sights
from .._plan.plan import Plan
from .._plan.steps import LearnerStep, Step
from .._plan.streaming import takes_late_classes, why_no_stream
from .._tables.preparation.hashed import MOST_DENSE_BITS

TITLES = {"stream": "Learns from a stream", "partitions": "Trains on partitions", "export": "Exports to ONNX"}


class Ability(NamedTuple):
    can: bool
    note: str | None

    def __str__(self) -> str:
        return "; ".join(filter(None, ["yes" if self.can else "no", self.note]))


def abilities(plan: Plan) -> dict[str, Ability]:
    no_export = why_no_export(plan)
    return {
        "stream": _on_a_stream(plan),
        "partitions": _on_partitions(plan),
        "export": Ability(not no_export, no_export),
    }


def _on_a_stream(plan: Plan) -> Ability:
    if reason := why_no_stream(plan):
        return Ability(False, reason)
    limits = [] if takes_late_classes(plan) else ["it must know all classes from the start"]
    if any("dense" in step.takes for step in plan.learners):
        limits.append(f"to hash categories or words, it needs {MOST_DENSE_BITS} bits or fewer")
    return Ability(True, "; ".join(limits) or None)


def _on_partitions(plan: Plan) -> Ability:
    seen = list(sights(plan.top))
    learners = [each.step for each in seen if isinstance(each.step, LearnerStep)]
    if reader := next((each.step for each in seen if each.reads and each.has_all_rows), None):
        return Ability(False, f"{reader.call} reads X itself, so X must fit in your process")
    places: dict[str, list[Step]] = {
        "problem of {} must fit in your process": [each.step for each in seen if each.reads],
        "leaf of {} must fit on one worker": [step for step in learners if not _works_in_passes(step)],
    }
    limits = [
        "the rows of each " + place.format(" and ".join(dict.fromkeys(step.call for step in steps)))
        for place, steps in places.items()
        if steps
    ]
    return Ability(True, "; ".join(limits) or None)


def _works_in_passes(step: LearnerStep) -> bool:
    with suppress(ImportError):  # of Dask
        return step.learner.takes_partitions(step.estimator, step.kind, None)
    return False
