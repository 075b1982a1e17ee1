"""`redcomp list`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._present.figures import first_line
from . import options
from .output import print_json, print_table

if TYPE_CHECKING:
    from .._plan.registry import Entry, Registry

_LAST_COLUMN = {"kinds": "what it is", "stages": "reduces", "learners": "solves"}


def list_names(as_json: options.Json = False) -> None:
    """List the kinds, stages and learners, and the plugin that gives each."""
    from .._plan.registry import installed

    registry = installed()
    report: dict[str, list[dict[str, Any]]] = {group: [] for group in _LAST_COLUMN}
    for entry in registry.entries:
        report[f"{entry.role}s"].append(_describe(entry, registry))
    if as_json:
        print_json(report)
        return
    for group, entries in report.items():
        rows = [(e["name"], ", ".join(e["aliases"]), e["plugin"], _detail(e)) for e in entries]
        print_table((group, "aliases", "plugin", _LAST_COLUMN[group]), rows)
        print()
    print("A scikit-learn class name is a learner too: binary(ExtraTreesClassifier)")


def _describe(entry: Entry, registry: Registry) -> dict[str, Any]:
    described: dict[str, Any] = {
        "name": registry.spelling(entry),
        "aliases": entry.aliases,
        "plugin": entry.package,
        "summary": first_line(entry.item.__doc__),
    }
    if entry.role == "stage":
        described["reduces"] = [{"source": stage.source, "target": stage.target} for stage in entry.items]
    elif entry.role == "learner":
        described["solves"] = [k.name for k in registry.with_role("kind") if entry.item.solves(k.item)]
    return described


def _detail(described: dict[str, Any]) -> str:
    if "reduces" in described:
        return "\n".join(f"{route['source']} -> {route['target']}" for route in described["reduces"])
    return ", ".join(described["solves"]) if "solves" in described else str(described["summary"])
