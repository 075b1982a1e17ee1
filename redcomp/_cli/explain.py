"""`redcomp explain`."""

from . import options
from .output import first_line, print_json, print_table


def explain(pipeline: options.Pipeline, as_json: options.Json = False) -> None:
    """Complete and check a pipeline, and show its plan."""
    from .._language import parse
    from .._language.steps import StageStep

    plan = parse(pipeline)
    graph = plan.graph
    steps = [
        {
            "id": step.id,
            **graph.nodes[step.id],
            "takes": step.kind_name,
            "below": list(graph.successors(step.id)),
            "summary": first_line(step.stage.__doc__)
            if isinstance(step, StageStep)
            else type(step.estimator).__name__,
        }
        for step in plan._top.walk()
    ]
    gives = sorted(plan._offers)
    if as_json:
        print_json({"pipeline": str(plan), "kind": plan._top.kind_name, "gives": gives, "steps": steps})
        return
    print(f"{plan}\n")
    print_table(("step", "takes", "what it does"), [(s["id"], s["takes"], s["summary"]) for s in steps])
    print(f"\nIt gives {', '.join(gives)}.")
