"""The commands, on files in Vowpal Wabbit's format."""

from pathlib import Path

import pytest
from run_command import report, run

from redcomp._cli import reader
from redcomp._tables.extents import Extent


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def answered(pipeline, train, new):
    fitted = run("fit", pipeline, write("train.vw", train * 10), "-o", "m.redcomp")
    assert fitted.status == 0, fitted.err
    return run("predict", "m.redcomp", write("new.vw", new)).out.splitlines()


def test_tags_are_copied_in_every_part_and_names_keep_their_case(monkeypatch):
    monkeypatch.setattr(reader, "_MOST_ROWS", 2)
    train = "1 |w Up:3\n2 |w down\n2 |\n| unlabelled\n"
    new = "'a |w Up:3\nb|w down new\n|w up:3\n|w up:3\n"
    assert answered("multiclass", train, new) == ["tag,label", "a,1", "b,2", ",2", ",2"]
    assert run("why", "m.redcomp", "new.vw", "--row", 1).status == 0


def test_weights_count():
    assert answered("multiclass", "1 9 | a\n2 | a\n2 | a\n", "| a\n") == ["label", "1"]


def test_lists_of_labels():
    new = answered("multilabel", "1,4 | a\n4 | b\n| c\n", "| a\n| b\n'none| c\n")
    assert new == ["tag,label", ",1;4", ",4", "none,"]


def test_a_test_file_may_lack_classes_and_have_others():
    assert answered("costsensitive", "1:0 2:1 3:2 | 1\n2:0 3:1 | 2\n", "| 1\n| 2\n")[1:] == ["1", "2"]
    write("test.vw", "1:0.5 4:0 | 1\n1:1 2:0.25 | 2\n")
    assert (
        report("evaluate", "costsensitive", "train.vw", "--test", "test.vw")["metrics"]["mean_cost"] == 0.375
    )


def test_a_log_needs_no_options():
    log = "1:0:0.5 | a\n2:1:0.5 | a\n1:1:0.5 | b\n2:0:0.5 | b\n"
    assert answered("bandit", log, "| a\n| b\n")[1:] == ["1", "2"]


def test_a_folder_is_one_table():
    Path("parts").mkdir()
    write("parts/1.vw", "1 | a\n" * 6), write("parts/2.vw", "2 3 'x| b\n" * 6), write("parts/README", "notes")
    assert report("evaluate", "multiclass", "parts", "--cv", 2)["metrics"]["accuracy"] == 1


def test_a_label_that_touches_the_bar_is_explained():
    assert "touches the bar is a tag" in run("evaluate", "binary", write("a.vw", "1|a\n-1|b\n")).err


@pytest.mark.parametrize("command", ["fit", "learn"])
def test_drop_takes_a_namespace(command):
    def chances(train, *flags):
        flags += ("--bits", 2, "--interactions", "* * *") if command == "learn" else ()
        report(command, "ovr -> online", write("train.vw", train * 20), "-o", "m.redcomp", *flags)
        return run("predict", "m.redcomp", "train.vw", "--proba").out

    plain = chances("1 |u a:2 |w\n2 |u b\n3 |u a b\n")
    assert chances("1 |v x |u a:2\n2 |u b |v y |w z\n3 |u a b\n", "--drop", "v,w") == plain


def test_predict_needs_no_room_for_the_whole_file(monkeypatch):
    pytest.importorskip("dask")
    answered("multiclass", "1 | a\n2 | b\n", "| a\n")
    monkeypatch.setattr(Extent, "least_bytes", 1e15)
    assert run("predict", "m.redcomp", "new.vw", "--memory", "8GB").out.split() == ["label", "1"]


def test_further_passes_repeat_no_note():
    outcome = run("learn", "ovr -> online", write("a.vw", "1 | a\n2 | b\n"), "--passes", 3, "-o", "m.redcomp")
    assert outcome.err.count("note: read") == 1
