"""Whether a pipeline can be exported, before it has any data, and the nearest one that can."""

from collections.abc import Iterator
from importlib.util import find_spec

from .._engine.fitted import Fitted, Node
from .._engine.leaves import LeafFitter
from .._language.errors import PipelineError
from .._language.values import write_call
from .._model.rehearsal import COLUMNS, rehearsed, rehearsed_whole, with_real_leaves
from .._model.stack import FittedStack
from .._plan.parameters import changed_values
from .._plan.plan import Plan
from .._plan.registry import installed
from .._plan.resolve import resolve
from .._plan.routes import all_hops
from .._plan.steps import LearnerStep, StageStep, Step
from ..plugin import Learner
from .estimators import needs_converter, why_not_traced
from .names import graph_input
from .tracing import Refusal, trace

_MOST_CHANGES = 8


def why_no_export(plan: Plan) -> str | None:
    """What is foreseen to stand in the way. Fitted leaves and a table's columns may still do so."""
    refusal = _refusal(plan)
    return None if refusal is None else explained(refusal, plan)


def explained(refusal: Refusal, plan: Plan) -> str:
    culprit = plan.top.kind_name if refusal.step is None else refusal.step.call
    nearest = _nearest(plan, refusal.step, _MOST_CHANGES)
    advice = f"the nearest pipeline that can is '{nearest}'" if nearest else "serve it from a model file"
    return f"{culprit} cannot be exported: {refusal}. Instead, {advice}"


def _refusal(plan: Plan) -> Refusal | None:
    for step in plan.steps:
        if isinstance(step, LearnerStep) and (reason := _why_not_a_leaf(step)):
            return Refusal(step, reason)
        if isinstance(step, StageStep) and (reason := step.stage.export_obstacle):
            return Refusal(step, reason)
        if _needs_trial(step):
            stack = with_real_leaves(plan, step)
        else:
            stack = rehearsed(step) if step is plan.top or isinstance(step, StageStep) else None
        if stack and (refusal := _traced(stack, plan)) and not _is_spared(step, plan):
            return refusal
        if _needs_trial(step) and _fuses(step) and step is not plan.top:
            # Leaves that did not fuse in the rehearsal may do so on other rows, as when only one is left.
            alone = rehearsed(step, leaves=LeafFitter())
            if alone and (refusal := _traced(alone, plan)):
                return Refusal(step, f"unless its leaves are fitted one by one, {refusal}")
    return None


def _fuses(step: Step) -> bool:
    return isinstance(step, LearnerStep) and type(step.learner).fit_batch is not Learner.fit_batch


def _traced(stack: FittedStack, plan: Plan) -> Refusal | None:
    try:
        trace(stack, graph_input("X", (COLUMNS,)), decodes=stack.plan.top is plan.top)
    except Refusal as refusal:
        return refusal
    return None


def _is_spared(step: Step, plan: Plan) -> bool:
    """Whether the stages above never ask for the answers of which no graph can be made."""
    whole = rehearsed_whole(plan) if isinstance(step, StageStep) and step is not plan.top else None
    return whole is not None and _reaches(whole.root, step) and _traced(whole, plan) is None


def _reaches(model: Fitted, step: Step) -> bool:
    return isinstance(model, Node) and (model.step is step or any(_reaches(c, step) for c in model.children))


def _why_not_a_leaf(step: LearnerStep) -> str | None:
    if step.estimator is None:  # a loaded model does without it
        return None
    return step.learner.why_not_exported(step.estimator, step.kind) or _why_not_unfused(step)


def _why_not_unfused(step: LearnerStep) -> str | None:
    """A learner that fuses may well answer without its estimators."""
    return None if _fuses(step) else why_not_traced(step.estimator)


def _needs_trial(step: Step) -> bool:
    """Only a fitted leaf shows whether a converter works, or a third party's block can be traced."""
    if not isinstance(step, LearnerStep) or step.estimator is None:
        return False
    if not all(map(find_spec, ("skl2onnx", "onnxruntime"))):
        return False
    if not _fuses(step):
        return needs_converter(step.estimator)
    return not any(entry.builtin for entry in installed().find(step.plugin))


def _nearest(plan: Plan, culprit: Step | None, most_changes: int) -> Plan | None:
    """Change one step at a time, by as little as will do."""
    for text in _replacements(plan, culprit) if most_changes else ():
        try:
            other = resolve(text, checked=False)
        except PipelineError:
            continue
        refusal = _refusal(other)
        if other != plan and refusal is None:
            return other
        if refusal and refusal.step and culprit and refusal.step.id != culprit.id:
            return _nearest(other, refusal.step, most_changes - 1)
    return None


def _replacements(plan: Plan, culprit: Step | None) -> Iterator[str]:
    if culprit is None:
        return
    whole, own = str(plan), culprit.text(changed_values(plan.kind) if culprit is plan.top else None)
    start = write_call(culprit.kind_name, changed_values(plan.kind) if culprit is plan.top else {})
    if isinstance(culprit, LearnerStep):
        options = [f"{start} -> {culprit.name}", start]
    else:
        fewer = ({k: v for k, v in culprit.params.items() if k != name} for name in culprit.params)
        calls = [*(write_call(culprit.name, params) for params in fewer), culprit.name]
        below = [] if culprit.below is None else [culprit.below.text()]
        learner = [step.call for step in culprit.walk() if isinstance(step, LearnerStep)][-1]
        others = [
            hop.entry.name
            for hop in all_hops(installed(), installed().find(culprit.kind_plugin)[0])
            if hop.target is not hop.source
        ]
        endings = [
            *([call, *below] for call in calls),
            below,
            [learner],
            *([name, learner] for name in others),
        ]
        options = [" -> ".join([start, *ending]) for ending in [*endings, *([name] for name in others)]]
    yield from (whole.replace(own, option, 1) for option in options)
