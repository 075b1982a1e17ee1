"""The command line. Commands import the rest of redcomp when they run, so that `--help` is quick."""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from . import plugin
from .audit import audit
from .compare import compare
from .drift import drift
from .evaluate import evaluate
from .example import example
from .explain import explain
from .export import export
from .fit import fit
from .learn import learn
from .listing import list_names
from .messages import reporting
from .predict import predict
from .why import why

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(example)
app.command("list")(list_names)
app.command()(explain)
app.command()(evaluate)
app.command()(compare)
app.command()(fit)
app.command()(learn)
app.command()(predict)
app.command()(drift)
app.command()(export)
app.command()(why)
app.command()(audit)
app.add_typer(plugin.app, name="plugin")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"redcomp {version('redcomp')}")
        raise typer.Exit


@app.callback()
def _redcomp(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Solve the learning problem you have with the learner you like.

    Quote every pipeline: redcomp explain 'multiclass -> ovo -> binary(svm)'
    """


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # this process is the command, and need not collect garbage as it ends
        atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    with reporting(arguments):
        app(arguments, prog_name="redcomp")
