"""What one command does for its user, all do alike."""

import inspect
import io
import os
import re
import signal
import subprocess
import sys
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import typer
from run_command import report, run

from redcomp._cli import app

FILE_OPTIONS = {
    "--format",
    "--encoding",
    "--delimiter",
    "--quote",
    "--header",
    "--sheet",
    "--decimal",
    "--dates",
}
# Each reads DATA, and writes the file OUT if it writes any.
READING = {
    "evaluate": "evaluate binary(ridge) DATA --target y --cv 2 --predictions OUT.csv",
    "evaluate a model": "evaluate m DATA --resamples 0 --predictions OUT.parquet",
    "compare": "compare binary(ridge) DATA --target y --cv 2 -o OUT.redcomp",
    "fit": "fit binary(ridge) DATA --target y -o OUT.redcomp",
    "learn": "learn binary(online) DATA --target y -o OUT.redcomp",
    "predict": "predict m DATA -o OUT.csv.gz",
    "predict a workbook": "predict m DATA -o OUT.xlsx",
    "drift": "drift m DATA",
    "export": "export m -o OUT.onnx --check DATA",
    "why": "why m DATA --row 2",
    "audit": "audit binary(ridge) DATA --target y",
}
# An option has one help text, but where a command uses it for an end of its own.
OWN_HELP = {
    "--output": {"compare", "predict", "export"},
    "--test": {"compare", "fit", "learn"},
    "--cv": {"compare", "fit"},
    "--keep": {"drift", "why"},
    "--budget": {"why"},
    "--seed": {"predict"},
}


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


COMMANDS = dict(commands(typer.main.get_command(app)))


def has_signature(function):
    return hasattr(function, "__signature__")


def flags_of(command):
    return {flag for option in command.params for flag in option.opts}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("files"), np.random.default_rng(0)
    x = rng.normal(size=120).round(2)
    table = pd.DataFrame({"x": x, "z": rng.random(120).round(2), "loss": 1 + rng.integers(3, size=120)})
    table = table.assign(y=np.where(x + rng.normal(size=120) > 0, "007", "NA"))
    table.to_csv(folder / "a.csv", index=False)
    table.assign(x=None).to_csv(folder / "broken.csv", index=False)
    (folder / "parts").mkdir()
    for number, part in enumerate((table[:60], table[60:])):
        part.to_csv(folder / "parts" / f"{number}.csv", index=False)
    report("fit", "binary(ridge)", folder / "a.csv", "--target", "y", "-o", folder / "m")
    return folder


@pytest.fixture(autouse=True)
def in_folder(files, monkeypatch):
    monkeypatch.chdir(files)


@pytest.fixture(params=READING)
def line(request, tmp_path):
    """Gives the command's arguments for some DATA."""
    if request.param == "export":
        pytest.importorskip("onnxruntime")
    words = [word.replace("OUT", str(tmp_path / "out")) for word in READING[request.param].split()]
    return lambda data: [data if word == "DATA" else word for word in words]


def test_an_option_means_one_thing():
    forms, helps = defaultdict(set), defaultdict(set)
    for name, command in COMMANDS.items():
        parameters = inspect.signature(
            inspect.unwrap(command.callback, stop=has_signature), eval_str=True
        ).parameters
        for option in command.params:
            flag = option.opts[0]
            if flag.startswith("--") and (name, flag) != ("explain", "--format"):  # that of its drawing
                metavar = None if flag == "--output" else option.metavar
                holds, declared = get_args(parameters[option.name].annotation)
                forms[flag].add((*option.opts, metavar, holds | None, declared.min, declared.max))
                helps[flag] |= set() if name in OWN_HELP.get(flag, ()) else {option.help}
    assert {flag: found for flag, found in forms.items() if len(found) > 1} == {}
    assert {flag: found for flag, found in helps.items() if len(found) > 1 or None in found} == {}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_the_options_for_what_it_takes(name):
    flags, metavars = flags_of(COMMANDS[name]), {each.metavar for each in COMMANDS[name].params}
    assert "--json" in flags
    assert (flags >= FILE_OPTIONS) == ("DATA" in metavars) == (name in READING)
    assert "--trust" in flags or not {"MODEL"} & {
        each.metavar for each in COMMANDS[name].params if each.name != "output"
    }


def test_a_pipe_and_a_glob_are_data(line, monkeypatch):
    text = Path("a.csv").read_text().replace(",", "~").replace(".", ",")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text.encode("utf-16")))))
    assert report(*line("-"), "--delimiter", "~", "--decimal", ",", "--encoding", "utf-16")
    assert run(*line("parts/*.csv")).status == 2 * ("--row" in line(""))


def test_a_mistake_gives_one_message_and_no_file(line, tmp_path):
    for arguments in (line("absent.csv"), [*line("a.csv"), "--header", "first"]):
        status, out, err = run(*arguments)
        assert (status, out, len(err.splitlines()), os.listdir(tmp_path)) == (2, "", 1, [])


def test_sigterm_during_a_write_leaves_the_old_file(line, tmp_path, monkeypatch):
    outputs = [Path(word) for word in line("a.csv") if word.startswith(str(tmp_path))]
    if not outputs:
        pytest.skip("it writes no file")
    outputs[0].write_text("old")
    monkeypatch.setattr(os, "fsync", lambda _: signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None))
    assert run(*line("a.csv")).status == 130
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {outputs[0]: "old"}


@pytest.mark.parametrize(
    "command",
    [
        *(f"{name} binary(online) - --target y --test -" for name in ("evaluate", "compare", "audit")),
        *(f"{name} binary(online) - --target y --test - -o new" for name in ("fit", "learn")),
        "drift m - --train -",
    ],
)
def test_standard_input_is_read_once(command):
    assert "cannot both be standard input" in run(*command.split()).err


@pytest.mark.parametrize(
    "command",
    [
        "evaluate m a.csv",
        "why m a.csv",
        "learn binary(online) a.csv --target y --test a.csv -o new",
        "predict m a.xlsx",
        "drift m a.xlsx",
    ],
)
def test_what_is_read_whole_must_fit_in_memory(command, monkeypatch):
    pd.read_csv("a.csv").to_excel("a.xlsx", index=False)
    for module in ("reader", "learn.feed"):
        monkeypatch.setattr(import_module(f"redcomp._cli.{module}"), "free_memory", lambda: 1000)
    assert "there is room for" in run(*command.split()).err
    assert not Path("new").exists()


@pytest.mark.parametrize("command", ["predict", "evaluate", "why"])
def test_a_saved_model_is_asked_alike(command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask", None)  # only training works in partitions
    quick = ["--resamples", 0] * (command == "evaluate")
    status, _, err = run(command, "m", "broken.csv", "--jobs", 2, "--memory", "100GB", *quick)
    assert status == 0
    assert re.search("a column looks broken: 'x'", err)
    assert "--jobs takes a count" in run(command, "m", "a.csv", "--jobs", 0).err
    assert "takes no --cost" in run(command, "m", "a.csv", "--column", "cost=loss").err
    report("fit", "asymmetric(fn=2) -> binary(logistic)", "a.csv", "--target", "y", "-o", tmp_path / "m")
    status, _, err = run(command, tmp_path / "m", "a.csv", "--column", "fn=los")
    assert status == 2
    assert "has no column 'los'" in err


def test_predict_tells_what_it_wrote(tmp_path):
    told = report("predict", "m", "broken.csv", "--keep", "z", "-o", tmp_path / "a.csv")
    assert (told["n_rows"], told["columns"], told["file"]) == (120, ["z", "y"], str(tmp_path / "a.csv"))
    assert any("looks broken" in note for note in told["notes"])
    assert set(pd.read_csv(tmp_path / "a.csv", dtype=str, keep_default_na=False)["y"]) <= {"007", "NA"}
    assert "-o FILE" in run("predict", "m", "a.csv", "--json").err
    assert "takes a file" in run("evaluate", "m", "a.csv", "--predictions", "-").err


def test_a_new_plugin_is_written_whole_or_not_at_all(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert all(map(os.path.isfile, report("plugin", "new", "first", "--kind")["files"]))
    monkeypatch.setattr(Path, "write_text", lambda *_, **__: signal.default_int_handler(signal.SIGINT, None))
    assert run("plugin", "new", "second").status == 130
    assert os.listdir() == ["first"]


def test_help_loads_no_library_but_typer():
    code = "import sys, redcomp._cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pyarrow", "lark", "rich.console"}.intersection(loaded)
