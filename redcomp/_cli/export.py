"""`redcomp export`."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .._tables.style import Style
from . import options
from .given import takes_style
from .output import check_destination, one_line, print_json, print_table

_MOST_SHOWN = 30
_TYPES = {"float64": "double", "float32": "float", "object": "string"}


@takes_style
def export(
    model: options.Model,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.onnx", help="Where to write the graph.")],
    check: Annotated[
        Path | None,
        Option(metavar="DATA", help="First hold the graph to the model's answers for these rows."),
    ] = None,
    fast: Annotated[
        bool, Option("--fast", help="Give up the last digits of an SVM's scores for speed.")
    ] = False,
    trust: options.Trust = None,
    style: Style,
    as_json: options.Json = False,
) -> None:
    """Write a saved model as one ONNX graph, which answers without Python."""
    check_destination("-o", output, model, *filter(None, [check]))
    if str(output) == "-" or (output.exists() and not output.is_file()):
        raise ValueError(f"cannot write a graph to {output}: it is not a regular file")
    if output.exists() and output.stat().st_size and output.suffix.lower() != ".onnx":
        raise ValueError(f"-o would overwrite {output}, which is no .onnx file; choose another name")
    if check is None and style != Style():
        raise ValueError("the options for reading a file go with --check DATA")

    from .._export.exporting import Graph, require_onnx
    from .._model.storage.models import load

    require_onnx()
    saved = load(model, trust or ())
    graph = Graph(saved, fast=fast, as_in_files=True)
    on_data = None if check is None else _checked(graph, saved, check, style)
    graph.write(output)
    report = {
        "file": str(output),
        "bytes": output.stat().st_size,
        "pipeline": graph.pipeline,
        "inputs": [each | _form(graph.intake.inputs[each["name"]]) for each in graph.intake.described],
        "outputs": [{"name": name} | _form(values) for name, values in graph.outputs.items()],
        "probes": _summed([graph.on_probes]),
        "check": on_data,
    }
    if as_json:
        print_json(report)
    else:
        _show(report, check)


def _checked(graph: Any, saved: Any, data: Path, style: Style) -> dict[str, Any]:
    from .opening import progress
    from .reader import ModelReader

    reader = ModelReader(saved, style)
    dense_width = sum(math.prod(each.shape[1:]) for each in graph.intake.inputs.values())
    with progress("Checking"):
        tables = reader.chunks(data, reader.request(width=max(dense_width, reader.width)))
        return _summed([graph.check(reader.features(table), table.source, table.lines) for table in tables])


def _summed(agreements: list[Any]) -> dict[str, Any]:
    rows, ties, gaps = zip(*agreements, strict=True)
    return {"rows": sum(rows), "ties": sum(ties), "largest_gap": max(gaps)}


def _form(values: Any) -> dict[str, Any]:
    return {"type": _TYPES.get(values.dtype.name, values.dtype.name), "shape": ["rows", *values.shape[1:]]}


def _show(report: dict[str, Any], data: Path | None) -> None:
    def row(each: dict[str, Any]) -> list[str]:
        holds = each.get("holds", "")
        holds += f" of column {each['column']!r}" if each.get("column", each["name"]) != each["name"] else ""
        return [one_line(each["name"]), each["type"], " x ".join(map(str, each["shape"])), holds]

    print(one_line(f"Wrote {report['file']} ({report['bytes']:,} bytes): {report['pipeline']}"), end="\n\n")
    print_table(("input", "type", "shape", "holds"), map(row, report["inputs"][:_MOST_SHOWN]))
    if (n_more := len(report["inputs"]) - _MOST_SHOWN) > 0:
        print(f"and {n_more:,} more, which --json lists")
    print()
    print_table(("output", "type", "shape"), (row(each)[:3] for each in report["outputs"]))
    print()
    for found, what in ((report["probes"], "made-up rows"), (report["check"], f"rows of {data}")):
        if found:
            ties = "; the rest are ties, which rounding broke the other way" * bool(found["ties"])
            counts = f"{found['rows'] - found['ties']:,} of {found['rows']:,}"
            print(one_line(f"The graph answers as the model does on {counts} {what}{ties}."))
