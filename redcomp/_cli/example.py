"""`redcomp example`."""

import ast
import runpy
import sys
from importlib.resources import files
from typing import Annotated

import typer

from .._present.figures import first_line
from . import options
from .output import print_json, print_table

_PACKAGE = "redcomp_examples"


def example(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The example to run.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the examples, or run one."""
    summaries = _summaries()
    if name is not None:
        if as_json:
            raise ValueError("--json goes with the list of examples; leave out the name")
        _run(name, list(summaries))
    elif as_json:
        print_json({"examples": [{"name": stem, "summary": text} for stem, text in summaries.items()]})
    else:
        print_table(("example", "what it shows"), summaries.items())
        print("\nRun one with: redcomp example NAME")


def _summaries() -> dict[str, str]:
    """Read from the source, since importing a script would run it."""
    return {
        script.name.removesuffix(".py"): first_line(ast.get_docstring(ast.parse(script.read_bytes())))
        for script in sorted(files(_PACKAGE).iterdir(), key=lambda script: script.name)
        if script.is_file() and script.name.endswith(".py") and not script.name.startswith(("_", "."))
    }


def _run(name: str, known: list[str]) -> None:
    from .._language.errors import did_you_mean

    stem = name.lower().removesuffix(".py").replace("-", "_")
    if stem not in known:
        mend = did_you_mean(stem, known, f"the examples are {', '.join(known)}")
        raise ValueError(f"there is no example {name!r}; {mend}")
    arguments, sys.argv = sys.argv, [stem]  # the script must not see our arguments as its own
    try:
        runpy.run_module(f"{_PACKAGE}.{stem}", run_name="__main__")
    finally:
        sys.argv = arguments
