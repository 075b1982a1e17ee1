"""`redcomp explain`."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import options
from .output import is_model_file, print_json, print_table

if TYPE_CHECKING:
    from .._guarantees.alternatives import Alternative
    from .._guarantees.compose import StackGuarantee
    from .._plan.plan import Plan
    from .abilities import Ability

_NAMES_SHOWN = 20


class Drawing(StrEnum):
    dot = "dot"
    mermaid = "mermaid"


def explain(
    pipeline: options.PipelineOrModel,
    classes: Annotated[
        int | None, Option(metavar="K", min=1, help="The number of classes or labels; k if left out.")
    ] = None,
    drawing: Annotated[
        Drawing | None, Option("--format", case_sensitive=False, help="Print the graph, for drawing.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Complete and check a pipeline, and show its plan, its guarantee and the ways in which it can run."""
    if drawing and as_json:
        raise ValueError("--format and --json are two ways to print; keep one of the two")

    from .._guarantees.alternatives import better_route
    from .._guarantees.compose import compose
    from .._plan.resolve import resolve
    from .._present.drawing import to_dot, to_mermaid
    from .._present.wording import explanation

    plan, saved = _read_model_file(pipeline) if is_model_file(pipeline) else (resolve(pipeline), {})
    classes = classes or len(saved.get("classes") or ()) or None
    if drawing:
        print((to_dot if drawing is Drawing.dot else to_mermaid)(plan, classes))
        return
    guarantee, better = compose(plan, classes), better_route(plan, classes)
    ways = _abilities(plan)
    if as_json:
        print_json(
            {**explanation(plan, guarantee, better), "n_classes": classes}
            | {"abilities": {name: ability._asdict() for name, ability in ways.items()} or None}
            | ({"model": saved} if saved else {})
        )
    else:
        _print_report(plan, guarantee, better, ways)
        for title in ("targets", "columns"):
            if names := saved.get(title):
                more = f" and {len(names) - _NAMES_SHOWN:,} more" if names[_NAMES_SHOWN:] else ""
                print(f"\nThe model's {title}: {', '.join(map(repr, names[:_NAMES_SHOWN]))}{more}")
        if saved:
            needs = [f"{name} {saved['versions'][name].rpartition('.')[0]}" for name in saved["pinned"]]
            needs += [f"the plugin {plugin['distribution']}" for plugin in saved["plugins"].values()]
            needs += [f"{name} to be registered" for name in saved.get("registered", ())]
            print(f"\nThe file has format {saved['format']}, and needs {', '.join(needs) or 'only redcomp'}.")


def _abilities(plan: Plan) -> dict[str, Ability]:
    """A saved plan has no estimators to ask. Its text may not give any, as with the user's own."""
    from .._language.errors import PipelineError
    from .._plan.resolve import resolve
    from .abilities import abilities

    try:
        return abilities(resolve(str(plan), checked=False) if plan.learners[0].estimator is None else plan)
    except PipelineError:
        return {}


def _read_model_file(path: str) -> tuple[Plan, dict[str, Any]]:
    from .._model.storage.archive import read_manifest
    from .._model.storage.models import read_plan

    manifest = read_manifest(path)
    return read_plan(path, manifest), manifest


def _print_report(
    plan: Plan, whole: StackGuarantee, better: Alternative | None, ways: dict[str, Ability]
) -> None:
    from .._guarantees.compose import show_count
    from .._guarantees.phrases import CONSISTENCY, claims_in_words
    from .._present.wording import recommendation, step_summaries, symbols
    from ..plugin._limits import MODELS
    from .abilities import TITLES

    steps = step_summaries(plan, whole)
    print(f"{plan}\n")
    print_table(("step", "takes", "what it does"), [(s["id"], s["takes"], s["summary"]) for s in steps])
    if stages := [_stage_row(step["id"], step["guarantee"]) for step in steps if step["guarantee"]]:
        print("\nEach stage, in terms of the step below it:")
        print_table(("stage", "error ≤", "regret ≤", "consistent"), stages)
    if whole.promise:
        print(f"\nIt promises that {whole.promise}.")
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
    print(f"It gives {', '.join(sorted(plan.offers))}.")
    if ways:
        print("", *(f"{TITLES[name]}: {ability}" for name, ability in ways.items()), sep="\n")
    if better:
        print(f"\n{recommendation(better)}")


def _stage_row(stage: str, claims: dict[str, Any]) -> tuple[str, ...]:
    bounds = (claims[name]["formula"] if claims[name] else "no bound" for name in ("error", "regret"))
    return stage, *bounds, {True: "yes", False: "no", None: "unknown"}[claims["consistent"]]
