"""What can be checked without data, once steps have their parameters."""

from .._language.errors import Fault, Span, either
from ..plugin._limits import STAGES
from .introspection import class_weight_tables, weight_arguments
from .registry import Registry
from .routes import Hop, all_hops, needs_weights
from .steps import LearnerStep, StageStep, Step


def check_depth(stages_above: int, span: Span) -> None:
    if stages_above >= STAGES.value:
        raise Fault(f"this stacks {stages_above + 1} stages or more, and {STAGES}; remove some", span)


def check_learner(
    registry: Registry, step: LearnerStep, carried: frozenset[str], above: Hop | None, span: Span
) -> None:
    if needs_weights((), carried) and not weight_arguments(step.estimator):
        advice = weight_advice(registry, step.kind_name)
        if above and above.asks_for_weights:
            advice = advice.replace("before it", f"in place of {above.entry.name}")
        raise Fault(f"{step.name} takes no weights, but its problems carry costs; {advice}", span)
    if above and class_weight_tables(step.estimator):
        raise Fault(
            f"{step.name} sees the classes of sub-problems, not yours, so its class_weight cannot name them; "
            "pass sample_weight to fit, or use class_weight=balanced",
            span,
        )
    if "columns" in carried and step.input_tags["pairwise"]:
        raise Fault(
            f"{step.name} takes a precomputed matrix, but a stage above it changes the columns; "
            "give it the features themselves",
            span,
        )


def weight_advice(registry: Registry, kind_name: str) -> str:
    """How to get weighted problems of a kind to a learner that takes no weights."""
    hops = all_hops(registry, registry.find(kind_name)[0])
    samplers = [hop.entry.name for hop in hops if hop.target is hop.source and "costs" in hop.stage.removes]
    return f"put {either(samplers)} before it" if samplers else "choose a learner that does"


def check_expectations(registry: Registry, hop: Hop, carried: frozenset[str], span: Span) -> None:
    if "class_costs" in hop.stage.expects and "class_costs" not in carried:
        others = [h.entry.name for h in all_hops(registry, hop.source) if h.target is hop.target]
        advice = either([name for name in others if name != hop.entry.name] or ["another stage"])
        message = f"{hop.entry.name} needs costs that depend on the class alone, but these vary by row"
        raise Fault(f"{message}; use {advice}", span)


def check_needs(registry: Registry, step: StageStep, span: Span) -> None:
    need = step.stage.needs
    for child in step.pooled:
        if need != "weights" and need not in child.offers:
            raise Fault(f"{step.name} needs {need}, but {_culprit(registry, child, need)}", span)


def _culprit(registry: Registry, step: Step, need: str) -> str:
    """Name the step that fails to give something, and a advice."""
    while isinstance(step, StageStep) and step.below and need in step.stage.offers(step.offers | {need}):
        step = step.below
    makers = [
        hop.entry.name
        for hop in all_hops(registry, registry.find(step.kind_name)[0])
        if hop.target is hop.source and need in hop.stage.makes
    ]
    other = f"choose a {'stage' if isinstance(step, StageStep) else 'learner'} that does"
    return f"{step.name} gives none; " + (f"put {either(makers)} before it, or {other}" if makers else other)
