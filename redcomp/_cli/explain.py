"""`redcomp explain`."""

from __future__ import annotations

import zipfile
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from .._wording import CONSISTENCY, claims_in_words, recommendation, regret_formula, symbols
from . import options
from .output import first_line, print_json, print_table

if TYPE_CHECKING:
    from .._language import Plan
    from .._language.alternatives import Alternative
    from .._language.compose import StackGuarantee
    from ..plugin import Bound, Guarantee, Number

_NAMES_SHOWN = 20


class Drawing(StrEnum):
    dot = "dot"
    mermaid = "mermaid"


def explain(
    pipeline: Annotated[
        str, Argument(metavar="'PIPELINE'|MODEL", help="Steps joined by ->, in quotes, or a model file.")
    ],
    classes: Annotated[
        int | None, Option(metavar="K", min=1, help="The number of classes or labels; k if left out.")
    ] = None,
    drawing: Annotated[
        Drawing | None, Option("--format", case_sensitive=False, help="Print the graph, for drawing.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Complete and check a pipeline, and show its plan and its guarantee."""
    if drawing and as_json:
        raise ValueError("--format and --json are two ways to print; keep one of the two")

    from .._drawing import to_dot, to_mermaid
    from .._language import parse
    from .._language.alternatives import better_route

    saved = _read_model_file(pipeline)
    plan = parse(saved.get("pipeline", pipeline))
    classes = classes or len(saved.get("classes") or ()) or None
    if drawing:
        print((to_dot if drawing is Drawing.dot else to_mermaid)(plan, classes))
        return
    guarantee, better = plan.guarantee(classes), better_route(plan, classes)
    if as_json:
        print_json(
            {**_report(plan, guarantee, better), "n_classes": classes} | ({"model": saved} if saved else {})
        )
    else:
        _print_report(plan, guarantee, better)
        for title in ("targets", "columns"):
            if names := saved.get(title):
                more = f" and {len(names) - _NAMES_SHOWN:,} more" if names[_NAMES_SHOWN:] else ""
                print(f"\nThe model's {title}: {', '.join(map(repr, names[:_NAMES_SHOWN]))}{more}")


def _read_model_file(argument: str) -> dict[str, Any]:
    """The manifest, or nothing for a pipeline. An unquoted -> leaves stray files named after steps."""
    if not (argument.lower().endswith(".redcomp") or zipfile.is_zipfile(argument)):
        return {}
    from .._storage import read_manifest

    return read_manifest(argument)


def _report(plan: Plan, whole: StackGuarantee, better: Alternative | None) -> dict[str, Any]:
    return {
        "pipeline": str(plan),
        "kind": plan._top.kind_name,
        "gives": sorted(plan._offers),
        "steps": _steps(plan, whole),
        "guarantee": {**_claims(whole), "loss": whole.loss, "symbols": symbols(plan, whole)},
        "notes": whole.notes,
        "models": _count(whole.models),
        "asked": _count(whole.asked),
        "alternative": better
        and {
            "pipeline": str(better.plan),
            "better_in": better.better_in,
            "n_classes": better.n_classes,
            "guarantee": _claims(better.guarantee),
        },
    }


def _steps(plan: Plan, whole: StackGuarantee) -> list[dict[str, Any]]:
    from .._language.steps import StageStep

    graph = plan.graph
    return [
        {
            "id": step.id,
            **graph.nodes[step.id],
            "takes": step.kind_name,
            "below": list(graph.successors(step.id)),
            "summary": first_line(step.stage.__doc__)
            if isinstance(step, StageStep)
            else type(step.estimator).__name__,
            "guarantee": _claims(whole.stages[step.id]) if step.id in whole.stages else None,
        }
        for step in plan._top.walk()
    ]


def _claims(claims: Guarantee | StackGuarantee) -> dict[str, Any]:
    def described(bound: Bound, formula: str) -> dict[str, Any]:
        return {"formula": formula, "factor": bound.factor, "of": bound.of}

    return {
        "error": claims.error and described(claims.error, str(claims.error)),
        "regret": claims.regret and described(claims.regret, regret_formula(claims.regret)),
        "consistent": claims.consistent,
    }


def _count(count: Number) -> int | float | str | None:
    """A number, a formula in k, or None where a stage does not say."""
    if isinstance(count, int | float):
        return int(count) if count % 1 == 0 else count
    return None if count is None else str(count)


def _print_report(plan: Plan, whole: StackGuarantee, better: Alternative | None) -> None:
    from .._language.compose import show_count
    from ..plugin._limits import MODELS

    steps = _steps(plan, whole)
    print(f"{plan}\n")
    print_table(("step", "takes", "what it does"), [(s["id"], s["takes"], s["summary"]) for s in steps])
    if stages := [_stage_row(step["id"], step["guarantee"]) for step in steps if step["guarantee"]]:
        print("\nEach stage, in terms of the step below it:")
        print_table(("stage", "error ≤", "regret ≤", "consistent"), stages)
    print(f"\nThe whole stack ({CONSISTENCY[whole.consistent]}):")
    for line in claims_in_words(whole.error, whole.regret, whole.loss):
        print(f"  {line}")
    for symbol, meaning in symbols(plan, whole).items():
        print(f"  {symbol} is {meaning}.")
    for note in whole.notes:
        print(f"  Note: {note}.")
    print(f"\nModels trained, at most: {show_count(whole.models)}")
    if isinstance(whole.models, int | float) and whole.models > MODELS.value:
        print(f"  For one fit, {MODELS}.")
    print(f"Models asked for one row, at most: {show_count(whole.asked)}")
    print(f"It gives {', '.join(sorted(plan._offers))}.")
    if better:
        print(f"\n{recommendation(better)}")


def _stage_row(stage: str, claims: dict[str, Any]) -> tuple[str, ...]:
    bounds = (claims[name]["formula"] if claims[name] else "no bound" for name in ("error", "regret"))
    return stage, *bounds, {True: "yes", False: "no", None: "unknown"}[claims["consistent"]]
