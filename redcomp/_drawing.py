"""A plan's graph, with each stage's claims, as Graphviz or Mermaid text."""

from __future__ import annotations

import re
from typing import NamedTuple

from ._language import Plan
from ._language.values import write_call
from ._wording import CONSISTENCY, claims_in_words

_DOT_SHAPES = {"kind": "ellipse", "stage": "box", "learner": "box, style=rounded"}
_MERMAID_SHAPES = {"kind": '(["{}"])', "stage": '["{}"]', "learner": '("{}")'}


class _Picture(NamedTuple):
    """Nodes go by number, so that no name can be taken for a keyword."""

    nodes: list[tuple[str, list[str]]]
    edges: list[tuple[int, int, str]]


def to_dot(plan: Plan, n_classes: int | None = None) -> str:
    def label(lines: list[str]) -> str:
        escaped = (re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in lines)
        return '"' + r"\n".join(escaped) + '"'

    nodes, edges = _picture(plan, n_classes)
    body = [
        f"n{i} [label={label(lines)}, shape={_DOT_SHAPES[role]}]" for i, (role, lines) in enumerate(nodes)
    ]
    body += [f"n{above} -> n{below} [label={label([kind])}]" for above, below, kind in edges]
    return "\n".join(["digraph plan {", *(f"  {line};" for line in body), "}"])


def to_mermaid(plan: Plan, n_classes: int | None = None) -> str:
    def label(lines: list[str]) -> str:
        # Entity codes keep Mermaid's own syntax, HTML, Markdown and maths out of a label.
        return "<br/>".join(re.sub(r'["#$%&*:;<>\\`|~]', lambda c: f"#{ord(c[0])};", line) for line in lines)

    nodes, edges = _picture(plan, n_classes)
    body = [f"n{i}{_MERMAID_SHAPES[role].format(label(lines))}" for i, (role, lines) in enumerate(nodes)]
    body += [f'n{above} -->|"{label([kind])}"| n{below}' for above, below, kind in edges]
    return "\n".join(["flowchart TD", *(f"  {line}" for line in body)])


def _picture(plan: Plan, n_classes: int | None) -> _Picture:
    graph, whole = plan.graph, plan.guarantee(n_classes)
    arguments = {step.id: step.arguments for step in plan._top.walk()}
    nodes = []
    for name, node in graph.nodes.items():
        lines = write_call(node["name"], arguments.get(name, node["params"])).splitlines()
        if node["role"] != "learner":
            claims, loss = (whole, whole.loss) if node["role"] == "kind" else (whole.stages[name], "error")
            lines += [*claims_in_words(claims.error, claims.regret, loss), CONSISTENCY[claims.consistent]]
        nodes.append((node["role"], lines))
    number = {name: i for i, name in enumerate(graph)}
    return _Picture(nodes, [(number[a], number[b], kind) for a, b, kind in graph.edges(data="kind")])
