"""Folders and globs give what the same rows give in one file: in memory, on disk and on a cluster."""

import gc
import itertools
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from run_command import report, run
from support import in_partitions, never_loaded

from redcomp import Reduction, load
from redcomp._cli import opening, room
from redcomp._cli.given import Given
from redcomp._cli.training import training_rows
from redcomp._plan.resolve import resolve
from redcomp._selection import loading
from redcomp._tables import many_targets, partitions, targets
from redcomp._tables.columns import PartitionedColumns
from redcomp._tables.extents import Extent
from redcomp._tables.files import find_files
from redcomp.plugin._scheduler import Scheduler
from redcomp_plugins.learners._kernel.cache import SharedRows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
N = 300
CUTS = [0, 0, 40, 41, 170, 170, N]


def frame():
    """Sorted by class. Several columns show what they are only late, or only as a whole."""
    rng, rows = np.random.default_rng(0), np.arange(N)
    label = np.sort(np.append(rng.integers(3, size=N - 4), [3] * 4))
    words = np.array(["red", "tall", "old", "wet", "flat", "blue", "thin", "new"])
    return pd.DataFrame(
        {
            "number": rows + 5,
            "visit_id": np.append(rows[:170], rows[: N - 170]) * 3,
            "x": (label + rng.normal(size=N)).round(3),
            "whole_at_first": np.where(rows < 170, rng.integers(9, size=N), rng.random(N).round(2)),
            "late": np.where(rows < 170, np.nan, rng.normal(size=N).round(2)),
            "doors": np.where(rows < 200, rng.choice(["2", "3", "4"], N), "5more"),
            "price": [f"{1 + row % 9},{100 + row}" if row != 283 else "2,5" for row in rows],
            "day": [f"{1 + row % 12}/{1 + row % 7}/2024" if row != 277 else "25/1/2024" for row in rows],
            "colour": rng.choice(words[:3], N),
            "remark": [" ".join(rng.choice(words, 4)) for _ in rows],
            "w": rng.integers(1, 4, N),
            "class": label,
        }
    )


def write(rows, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        rows.to_parquet(path, index=False, row_group_size=50)
    elif path.suffix == ".jsonl":
        path.write_text("".join(row.dropna().to_json() + "\n" for _, row in rows.iterrows()))
    else:
        rows.to_csv(path, index=False)
    return path


def folder_of(rows, folder, suffix=".csv", cuts=CUTS):
    for number, (start, stop) in enumerate(itertools.pairwise(cuts)):
        part = rows.iloc[start:stop]
        if "whole_at_first" in part and stop <= 170:
            part = part.astype({"whole_at_first": int})
        write(part.iloc[:, ::-1] if start else part, folder / f"part-{4 * number}{suffix}")
    (folder / "_SUCCESS").write_text("done")
    (folder / ".part-0.crc").write_text("x")
    return folder


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    how = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, processes=False, protocol="tcp", **how) as local:
        yield local


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(Extent, "ample_bytes", math.inf)
    monkeypatch.setattr(partitions, "PARTITION_BYTES", 9000)
    monkeypatch.setattr(partitions, "_SAMPLED_ROWS", 100)
    monkeypatch.setattr(opening, "_FIRST_ROWS", 30)
    monkeypatch.setattr(room, "steady_allocator", lambda: None)


@pytest.fixture(params=["memory", "disk", "cluster"])
def where(request, small_pieces):
    if request.param == "cluster":
        return {"scheduler": request.getfixturevalue("cluster").scheduler_address}
    if request.param == "disk":
        pytest.importorskip("dask")
    return {"memory": "1TB"} if request.param == "disk" else {}


on_one_machine = pytest.mark.parametrize("where", ["memory", "disk"], indirect=True)
in_pieces = pytest.mark.parametrize("where", ["disk"], indirect=True)


def flags(where):
    return [each for name, value in where.items() for each in (f"--{name}", value)]


def read(data, kind="multiclass", target="class", **options):
    with training_rows(Given(data, [target], **options), resolve(kind).kind) as (rows, _):
        assert isinstance(rows.X, PartitionedColumns) == bool({"memory", "scheduler"} & options.keys())
        return rows._replace(X=rows.X.gathered()) if isinstance(rows.X, PartitionedColumns) else rows


def refusal(*arguments):
    outcome = run(*arguments)
    assert outcome.status == 2, outcome
    return outcome.err


def fit_refusal(data, *options):
    return refusal(
        "fit", "multiclass", data, "--target", "class", "-o", Path(data).parent / "m.redcomp", *options
    )


@pytest.mark.parametrize(
    ("where", "suffix"),
    [*itertools.product(["memory", "disk"], [".csv", ".parquet", ".jsonl"]), ("cluster", ".parquet")],
    indirect=["where"],
)
@pytest.mark.long
def test_the_columns_are_those_of_one_file(tmp_path, where, suffix):
    one = read(write(frame(), tmp_path / f"one{suffix}"), weight="w")
    many = read(folder_of(frame(), tmp_path / "parts", suffix), weight="w", **where)
    schema = many.X.schema
    assert (schema.ids, schema.dates, schema.texts) == (["number"], ["day"], ["remark"])
    assert (schema.categories, schema.decimal_marks["price"]) == (["doors", "colour"], ",")
    if suffix == ".jsonl":  # a key that the first rows lack comes last
        assert sorted(schema.order) == sorted(one.X.schema.order)
    else:
        assert schema == one.X.schema
    order = [schema.sources.index(name) for name in one.X.schema.sources]
    assert_array_equal(many.X.numbers[:, order], one.X.numbers)
    assert_array_equal(many.X.numbers[:2, schema.sources.index("price")], [1.1, 2.101])
    for own, expected in zip(
        [*many.X.categories, *many.X.texts], [*one.X.categories, *one.X.texts], strict=True
    ):
        assert_array_equal(own.map(), expected.map())
    assert_array_equal(many.y, frame()["class"])
    assert_array_equal(many.weight, frame()["w"])


@pytest.mark.parametrize("where", ["disk", "cluster"], indirect=True)
def test_the_commands_answer_as_for_one_file(tmp_path, monkeypatch, where):
    monkeypatch.setattr(partitions, "PARTITION_BYTES", 6000)
    rows = frame()[["number", "x", "colour", "class"]]
    one, many = write(rows, tmp_path / "one.csv"), folder_of(rows, tmp_path / "parts") / "part-*"
    found = []
    for data, options in ((one, []), (many, flags(where))):
        training = ["ovr -> ridge", data, "--target", "class", *options]
        assert report("fit", *training, "-o", tmp_path / "m.redcomp")["n_rows"] == N
        answered = run("predict", tmp_path / "m.redcomp", data, "--keep", "colour", *options)
        assert answered.out.startswith("number,colour,class\n5,")
        metrics = report("evaluate", *training, "--test", data)["metrics"]
        found.append((answered.out, metrics["accuracy"], report("audit", *training)["loss"]))
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("multiclass", ["b", "007", "a"]),
        ("multiclass", [7, -300, 2]),
        ("multilabel", ["a;b", "c", "b"]),
        ("regression", np.arange(N, dtype=np.float32) / 10),
        ("regression", [f"{row},5" for row in range(N)]),
    ],
)
@in_pieces
def test_many_targets_are_read_as_few_are(tmp_path, monkeypatch, where, kind, cells):
    rows = pd.DataFrame({"x": np.arange(N) / 7, "class": np.resize(cells, N)})
    monkeypatch.setattr(targets, "_MOST_SPELLINGS", 10)
    one = read(write(rows, tmp_path / "one.parquet"), kind)
    monkeypatch.setattr(many_targets, "_MANY_ROWS", 20)
    many = read(folder_of(rows, tmp_path / "parts", ".parquet"), kind, **where)
    assert list(many.y) == list(one.y)
    assert many.X.schema == one.X.schema


@in_pieces
def test_groups_times_and_ids_reach_the_folds(tmp_path, where):
    rows = frame()
    options = {"group": "colour", "time": "day", "ids": ["visit_id"]}
    one, many = (
        read(write(rows, tmp_path / "one.csv"), **options),
        read(folder_of(rows, tmp_path / "p"), **options, **where),
    )
    assert_array_equal(many.groups, pd.factorize(rows["colour"])[0])
    assert_array_equal(many.times, one.times)
    assert_array_equal(many.ids["visit_id"], pd.factorize(rows["visit_id"])[0])


@on_one_machine
def test_folders_named_for_a_value_give_a_column(tmp_path, where):
    rows = frame()[["x", "class"]]
    for label, part in rows.groupby("class"):
        write(part[["x"]], tmp_path / "parts" / f"class={label}" / "site=a%20b" / "0.parquet")
    found = read(tmp_path / "parts", **where)
    assert_array_equal(found.y, rows["class"])
    assert found.X.categories[0].values == ["a b"]


@pytest.mark.parametrize(
    ("suffix", "change", "message"),
    [
        (".csv", lambda rows: rows.drop(columns="x"), "9.csv has no column 'x'"),
        (".csv", lambda rows: rows.assign(more=1), "has no column 'more', but "),
        (
            ".csv",
            lambda rows: rows.assign(x=[*rows.x[:7], "oops", *rows.x[8:]]),
            "9.csv, column 'x', row 9 has 'oops'",
        ),
        (
            ".csv",
            lambda rows: rows.assign(**{"class": [1, None] * 150}),
            "9.csv, column 'class', row 3 has no value",
        ),
        (".parquet", lambda rows: rows.astype({"x": str}), "9.parquet, column 'x' holds text, but in "),
        (
            ".parquet",
            lambda rows: rows.assign(x=[*rows.x[:217], np.inf, *rows.x[218:]]),
            "9.parquet, column 'x', row 218",
        ),
    ],
)
@on_one_machine
def test_a_fault_names_its_file(tmp_path, where, suffix, change, message):
    rows = frame()[["x", "colour", "class"]]
    write(rows, tmp_path / "parts" / f"1{suffix}")
    write(change(rows), tmp_path / "parts" / f"9{suffix}")
    assert message in fit_refusal(tmp_path / "parts", *flags(where))


def test_which_files_are_read_and_in_what_order(tmp_path):
    names = ["a/2.csv", "a/10.csv", "b [1].csv", "part-9.csv.gz", "Part-10.csv"]
    for name in [*names, "_metadata", "_temporary/0.csv", ".hidden.csv", "x.crc", "m.redcomp", "README.md"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")

    def found(data):
        return [file.path.relative_to(tmp_path).as_posix() for file in find_files(tmp_path / data)]

    with pytest.warns(UserWarning, match="README.md is left out"):
        assert found(".") == names
    assert found("b [1].csv") == ["b [1].csv"]
    assert found("**/[0-9]*.csv") == found("[a]") == names[:2]


@on_one_machine
def test_nothing_to_read_is_said(tmp_path, where):
    (tmp_path / "parts").mkdir()
    assert "has no data files" in fit_refusal(tmp_path / "parts", *flags(where))
    assert "no file matches" in fit_refusal(tmp_path / "*.csv", *flags(where))
    folder_of(frame(), tmp_path / "parts", cuts=[0, 0, 0])
    assert "no rows in any of its 2 files" in fit_refusal(tmp_path / "parts", *flags(where))


def test_no_output_joins_or_replaces_the_input(tmp_path):
    folder = folder_of(frame()[["x", "class"]], tmp_path / "parts")
    model = folder / "m.redcomp"
    for _ in range(2):
        assert report("fit", "ovr -> ridge", folder, "--target", "class", "-o", model)["n_rows"] == N
    assert "would overwrite" in refusal("predict", model, folder, "-o", folder / "part-8.csv")
    assert "would add a file" in refusal("predict", model, folder, "-o", folder / "answers.csv")
    assert "would add a file" in refusal("predict", model, folder / "*.csv", "-o", folder / "answers.csv")
    assert run("predict", model, folder / "part-*", "-o", folder / "answers.csv").status == 0
    assert report("why", model, folder / "part-*")
    assert "name that file" in refusal("why", model, folder / "part-*", "--row", "2")


def test_groups_that_straddle_files_are_answered_whole(tmp_path, where):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=N), "s": np.arange(N) // 13, "tag": np.arange(N) % 13 % 3})
    one, model = write(rows, tmp_path / "one.csv"), tmp_path / "m.redcomp"
    report("fit", "sequence -> tree", one, "--target", "tag", "--group", "s", "-o", model)
    folder = folder_of(rows.assign(pad="-" * 200), tmp_path / "parts")
    assert run("predict", model, folder, *flags(where)).out == run("predict", model, one).out != ""
    write(rows[20:60].assign(pad="-" * 200), folder / "part-99.csv")
    assert "comes back" in refusal("predict", model, folder, *flags(where))


@pytest.mark.parametrize(
    ("size", "message"),
    [("lots", "such as 500MB"), ("2", "such as 500MB"), ("0GB", "too little"), ("5 MiB", "too little")],
)
def test_a_bad_size_is_refused(tmp_path, size, message):
    pytest.importorskip("dask")
    assert message in fit_refusal(tmp_path / "any.csv", "--memory", size)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet"])
def test_data_that_cannot_fit_is_refused_unread(tmp_path, monkeypatch, suffix):
    data = write(frame(), tmp_path / f"one{suffix}")
    monkeypatch.setattr(opening, "free_memory", lambda: 8 * frame().size)
    assert "give --memory" in (message := fit_refusal(data))
    assert "note: read" not in message
    monkeypatch.setattr(opening, "free_memory", lambda: 60 * frame().size)
    assert len(read(data).y) == N


def test_targets_and_tables_follow_the_limit(tmp_path, monkeypatch, small_pieces):
    pytest.importorskip("dask")
    data = write(frame(), tmp_path / "one.csv")
    monkeypatch.setattr(opening, "_ROW_BYTES", 10**10)
    assert "for the targets of about 301 rows" in fit_refusal(data, "--memory", "1TB")
    monkeypatch.setattr(Extent, "ample_bytes", 0)
    monkeypatch.setattr(Extent, "least_bytes", 0)
    monkeypatch.setattr(room.Room, "left", lambda *_: 3000)
    pipeline = "multiclass -> zero_one -> costsensitive -> ridge"
    assert "--memory leaves room" in refusal(
        "evaluate", pipeline, data, "--target", "class", "--memory", "1TB"
    )


@pytest.mark.parametrize("ample_bytes", [0, math.inf])
def test_scores_without_room_are_judged_on_a_sample(tmp_path, monkeypatch, small_pieces, ample_bytes):
    pytest.importorskip("dask")
    data = write(frame()[["x", "class"]], tmp_path / "one.csv")
    command = "evaluate", "ovr -> logistic", data, "--target", "class", "--test", data
    exact = report(*command)["metrics"]
    monkeypatch.setattr(Extent, "ample_bytes", ample_bytes)
    monkeypatch.setattr(room.Room, "left", lambda *_: 60_000)
    found = report(*command, "--memory", "1TB")["metrics"]
    assert found["accuracy"] == exact["accuracy"]
    assert found["log_loss"] != pytest.approx(exact["log_loss"], rel=1e-4)
    assert found["log_loss"] == pytest.approx(exact["log_loss"], rel=0.2)


def test_without_dask_the_flags_say_what_to_install(tmp_path, monkeypatch):
    folder = folder_of(frame(), tmp_path / "parts")
    for name in ("dask", "distributed"):
        monkeypatch.setitem(sys.modules, name, None)
    assert len(read(folder).y) == N
    for option in (["--memory", "1GB"], ["--scheduler", "tcp://127.0.0.1:1"]):
        assert "pip install 'redcomp[dask]'" in fit_refusal(folder, *option)


def test_workers_that_lack_the_files_say_so(tmp_path, monkeypatch, cluster):
    folder, first_rows = folder_of(frame(), tmp_path / "parts"), opening.first_rows

    def then_gone(*arguments):
        head = first_rows(*arguments)
        folder.rename(tmp_path / "elsewhere")
        return head

    monkeypatch.setattr(opening, "first_rows", then_gone)
    monkeypatch.chdir(tmp_path)
    assert f"a worker cannot see {folder}" in fit_refusal("parts", "--scheduler", cluster.scheduler_address)


def test_plain_numbers_are_read_once_into_single_precision(tmp_path, monkeypatch, small_pieces):
    pytest.importorskip("dask")
    rows = frame()[["number", "x", "class"]].astype({"x": np.float32})
    folder, typed, counts = folder_of(rows, tmp_path / "parts", ".parquet"), partitions._typed, []
    monkeypatch.setattr(
        partitions, "_typed", lambda table, schema: counts.append(len(table)) or typed(table, schema)
    )
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    assert read(folder, memory="1TB").X.numbers.dtype == np.float32
    assert sum(counts) == N
    gc.collect()
    assert not list(scratch.iterdir())


def test_a_dask_frame_is_prepared_as_a_whole():
    pytest.importorskip("dask")
    X = frame()
    y, model = X.pop("class"), Reduction("ovr -> ridge", prepare={"drop": "remark"})
    expected, schema = model.fit(X, y).decision_function(X), model.stack_.preparation.schema
    with never_loaded():
        model.fit(lazy := in_partitions(X, np.diff(CUTS)), y)
        assert model.score(lazy, y) == model.score(X, y)
    assert model.stack_.preparation.schema == schema
    assert_allclose(model.decision_function(X), expected, atol=1e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.long
def test_the_process_stays_under_the_limit(tmp_path):
    pytest.importorskip("dask")
    X = np.random.default_rng(0).integers(9, size=(100_000, 40)).astype(np.float32)
    rows = pd.DataFrame(X).add_prefix("x").assign(y=X[:, 0] > 4)
    for name in ("parts", "scratch"):
        (tmp_path / name).mkdir()
    rows.to_parquet(tmp_path / "parts" / "0.parquet")
    for number in range(1, 3):
        os.link(tmp_path / "parts" / "0.parquet", tmp_path / "parts" / f"{number}.parquet")
    script = (
        "import atexit, redcomp._cli as c; atexit.register(lambda: print(open('/proc/self/status').read()))"
    )
    arguments = ["fit", "binary(ridge)", "parts", "--target", "y", "--memory", "450MB", "-o", "m.redcomp"]
    environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    done = subprocess.run(
        [sys.executable, "-c", f"{script}; c.main()", *arguments],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert 1024 * int(done.stdout.partition("VmHWM:")[2].split()[0]) < 450e6
    assert not list((tmp_path / "scratch").iterdir())
    assert load(tmp_path / "m.redcomp").score(rows[:1000], rows.y[:1000]) > 0.9


@in_pieces
def test_compare_takes_a_folder(tmp_path, where):
    folder = folder_of(frame()[["x", "class"]], tmp_path / "parts")
    found = report(
        "compare",
        "{ovr, ovo} -> ridge",
        folder,
        "--target",
        "class",
        "--cv",
        2,
        "--test",
        folder,
        *flags(where),
    )
    assert (found["n_rows"], found["n_test_rows"]) == (N, N)
    assert found["test"] > 0.4


@pytest.fixture
def compare_on_sample(tmp_path, monkeypatch, where):
    monkeypatch.setattr(loading, "_MOST_ROWS", 100)
    folder = folder_of(frame()[["x", "class"]], tmp_path / "parts")
    data = folder, "--target", "class", *flags(where)
    return data, ("--cv", 2, "--test", folder, "-o", tmp_path / "best.redcomp")


@pytest.mark.parametrize("where", ["disk", "cluster"], indirect=True)
def test_compare_searches_a_sample_and_refits_on_all(tmp_path, compare_on_sample):
    data, options = compare_on_sample
    found = report("compare", "{ovr, ovo} -> ridge", *data, *options)
    assert (found["n_searched_rows"], found["n_rows"], found["n_test_rows"]) == (100, N, N)
    assert f"the search uses a sample of 100 of the {N} rows" in found["warnings"]
    assert found["refitted"] == found["winner"]
    report("fit", found["winner"], *data, "-o", tmp_path / "all.redcomp")
    best, expected = (load(tmp_path / name) for name in ("best.redcomp", "all.redcomp"))
    assert_allclose(best.decision_function(frame()), expected.decision_function(frame()))


@in_pieces
def test_a_winner_without_room_for_all_rows_says_what_was_refitted(tmp_path, monkeypatch, compare_on_sample):
    data, options = compare_on_sample
    monkeypatch.setattr(Scheduler, "room", 1000)
    outcome = run("compare", "multiclass -> tree(max_depth={2, 3})", *data, *options)
    assert outcome.status == 0, outcome.err
    saved = load(tmp_path / "best.redcomp").pipeline
    assert "subsample(rows=" in saved
    assert saved in outcome.err
    assert f"Refitted as {saved}, its accuracy" in outcome.out


@in_pieces
def test_compare_keeps_room_for_the_learners_that_it_loads(monkeypatch, compare_on_sample):
    data, _ = compare_on_sample
    monkeypatch.setattr(sys.modules["redcomp._cli.compare"], "_LEARNERS_BYTES", 10**12)
    assert "--memory 1TB is too little" in refusal("compare", "{ovr, ovo} -> ridge", *data)


def test_the_shared_kernel_cache_follows_the_limit(monkeypatch):
    monkeypatch.setattr(room.allowance, "n_bytes", 8 * 10**6)
    assert 4 * SharedRows(np.zeros((10, 2)), True, 200, 3).cells <= 10**6
