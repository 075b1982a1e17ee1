"""A plan's graph, with each stage's claims, as Graphviz, Mermaid or SVG text."""

import re
from typing import NamedTuple

from .._guarantees.compose import compose
from .._guarantees.phrases import CONSISTENCY, claims_in_words
from .._language.values import write_call
from .._plan.plan import Plan
from .svg import ACCENT, FAINT, SECOND, drawing, element, text

_DOT_SHAPES = {"kind": "ellipse", "stage": "box", "learner": "box, style=rounded"}
_MERMAID_SHAPES = {"kind": '(["{}"])', "stage": '["{}"]', "learner": '("{}")'}
_SVG_COLOURS = {"kind": ACCENT, "stage": FAINT, "learner": SECOND}
_LONGEST_LINE = 48


class _Diagram(NamedTuple):
    """Nodes go by number, so that no name can be taken for a keyword."""

    nodes: list[tuple[str, list[str]]]
    edges: list[tuple[int, int, str]]


def to_dot(plan: Plan, n_classes: int | None = None) -> str:
    def label(lines: list[str]) -> str:
        escaped = (re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in lines)
        return '"' + r"\n".join(escaped) + '"'

    nodes, edges = _diagram(plan, n_classes)
    body = [
        f"n{i} [label={label(lines)}, shape={_DOT_SHAPES[role]}]" for i, (role, lines) in enumerate(nodes)
    ]
    body += [f"n{above} -> n{below} [label={label([kind])}]" for above, below, kind in edges]
    return "\n".join(["digraph plan {", *(f"  {line};" for line in body), "}"])


def to_mermaid(plan: Plan, n_classes: int | None = None) -> str:
    def label(lines: list[str]) -> str:
        # Entity codes keep Mermaid's own syntax, HTML, Markdown and maths out of a label.
        return "<br/>".join(re.sub(r'["#$%&*:;<>\\`|~]', lambda c: f"#{ord(c[0])};", line) for line in lines)

    nodes, edges = _diagram(plan, n_classes)
    body = [f"n{i}{_MERMAID_SHAPES[role].format(label(lines))}" for i, (role, lines) in enumerate(nodes)]
    body += [f'n{above} -->|"{label([kind])}"| n{below}' for above, below, kind in edges]
    return "\n".join(["flowchart TD", *(f"  {line}" for line in body)])


def to_svg(plan: Plan, n_classes: int | None = None) -> str:
    """Top down, with a column for each learner."""
    nodes, edges = _diagram(plan, n_classes)
    below = {number: [b for a, b, _ in edges if a == number] for number in range(len(nodes))}
    ends = [number for number, children in below.items() if not children]
    width = 6 * min(_LONGEST_LINE, max(len(line) for _, lines in nodes for line in lines)) + 36

    def centre(number: int) -> float:
        children = below[number]
        return sum(map(centre, children)) / len(children) if children else width * (ends.index(number) + 0.5)

    tops, heights = {0: 2}, [12 + 14 * len(lines) for _, lines in nodes]
    parts = []
    for above, child, kind in edges:  # a parent's edge comes before its children's
        start = tops[above] + heights[above]
        tops[child] = start + 30
        parts.append(
            element("line", x1=centre(above), y1=start, x2=centre(child), y2=tops[child], stroke=FAINT)
        )
        parts.append(text(centre(child) + 6, tops[child] - 8, kind, "start", fill=FAINT))
    for number, (role, lines) in enumerate(nodes):
        x, top = centre(number), tops[number]
        box = {"x": x - width / 2 + 6, "y": top, "width": width - 12, "height": heights[number], "rx": 6}
        parts.append(element("rect", "", **box, fill="#f3f5f8", stroke=_SVG_COLOURS[role]))
        for row, line in enumerate(lines):
            weight = "normal" if row else "bold"
            parts.append(text(x, top + 17 + 14 * row, line, most=_LONGEST_LINE, font_weight=weight))
    return drawing(width * len(ends), max(tops[n] + heights[n] for n in ends) + 2, str(plan), parts)


def _diagram(plan: Plan, n_classes: int | None) -> _Diagram:
    graph, whole = plan.graph, compose(plan, n_classes)
    calls = {step.id: step.call for step in plan.learners}
    nodes = []
    for name, node in graph.nodes.items():
        lines = calls.get(name, write_call(node["name"], node["params"])).splitlines()
        if node["role"] != "learner":
            claims, loss = (whole, whole.loss) if node["role"] == "kind" else (whole.stages[name], "error")
            lines += [*claims_in_words(claims.error, claims.regret, loss), CONSISTENCY[claims.consistent]]
        nodes.append((node["role"], lines))
    number = {name: i for i, name in enumerate(graph)}
    return _Diagram(nodes, [(number[a], number[b], kind) for a, b, kind in graph.edges(data="kind")])
