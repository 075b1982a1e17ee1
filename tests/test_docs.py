"""The manual's code and commands run, its links lead somewhere, and its reference is current."""

import contextlib
import doctest
import re
import runpy
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from manual_files import write_files
from run_command import run

from redcomp import parse

ROOT = Path(__file__).resolve().parent.parent
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
RUN_ELSEWHERE = {
    ("at-work.md", "sh"),  # by test_examples.py
    ("plugins.md", "console"),  # by test_third_party.py
    ("plugins.md", "toml"),
}
OTHERS_PROGRAMS = ("pip install ", "dask ", "vw ")
SCHEDULER = "tcp://HOST:8786"
BUDGETS = (0.5, 3, 30)  # a search gets the next only if a busy machine scored nothing in the last


class Block(NamedTuple):
    language: str
    source: str
    line: int
    output: str | None


def blocks(page):
    """Those that run here. Text straight after a block is its output."""
    text = PAGES[page]
    for block in BLOCK.finditer(text):
        if block[1] != "text" and (page.name, block[1]) not in RUN_ELSEWHERE:
            after = BLOCK.match(text, block.end() + 1)
            output = after[2] if after and after[1] == "text" else None
            yield Block(block[1], block[2], text.count("\n", 0, block.start(2)), output)


def run_python(block, page, names):
    """In a block written with `>>>`, the output must match too."""
    if block.source.startswith(">>>"):
        session = doctest.DocTestParser().get_doctest(block.source, names, page.name, str(page), block.line)
        runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
        assert not runner.run(session, clear_globs=False).failed
        names.update(session.globs)
    else:
        exec(compile("\n" * block.line + block.source, str(page), "exec"), names)


def run_line(line):
    """Gives what redcomp prints. Of the project's other commands, only the names are checked."""
    match shlex.split(line, comments=True):
        case ["redcomp", *arguments, "|", "dot", _, ">", _] | ["redcomp", *arguments]:
            return run_redcomp(arguments)
        case ["cat", name, "|", "redcomp", *arguments]:
            with Path(name).open(encoding="utf-8") as stdin, pytest.MonkeyPatch.context() as patch:
                patch.setattr("sys.stdin", stdin)
                return run_redcomp(arguments)
        case ["python", "-c", source]:
            exec(source, {})
        case ["python", "-m", "benchmarks", *arguments]:
            source = (ROOT / "benchmarks" / "__main__.py").read_text(encoding="utf-8")
            assert all(f'"{word}"' in source for word in arguments if word.startswith("--")), line
        case ["python", script, *_]:
            assert (ROOT / script).is_file(), line
        case ["make", target]:
            assert f"\n{target}:" in (ROOT / "Makefile").read_text(encoding="utf-8"), line
        case _:
            assert line.startswith(OTHERS_PROGRAMS), f"this test cannot run: {line}"
    return ""


def run_redcomp(arguments):
    if arguments[0] == "compare":
        for budget in BUDGETS:
            outcome = run(*arguments, "--budget", budget)  # which overrules the page's
            if "the time ran out" not in outcome.err:
                break
    else:
        outcome = run(*arguments)
    assert outcome.status == 0, f"redcomp {shlex.join(arguments)}\n{outcome.err}"
    return outcome.out


def run_shell(block):
    printed = "".join(map(run_line, block.source.replace("\\\n", " ").splitlines()))
    if block.output is not None:
        assert doctest.OutputChecker().check_output(block.output, printed, doctest.ELLIPSIS), printed


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("manual")):
        write_files()
        return Path.cwd()


@contextlib.contextmanager
def on_a_cluster(block):
    """The block, with a cluster on this machine in place of any that it names."""
    if SCHEDULER not in block.source:
        yield block
        return
    distributed = pytest.importorskip("distributed")
    how = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, processes=False, **how) as cluster:
        yield block._replace(source=block.source.replace(SCHEDULER, cluster.scheduler_address))


@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks(page))], ids=lambda page: page.name)
def test_examples_run(page, files, tmp_path, monkeypatch):
    """A page's blocks share their names and their folder."""
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    names = {"__name__": "__main__"}
    for written in blocks(page):
        assert written.language in ("python", "sh"), f"line {written.line} starts a block that nothing runs"
        with on_a_cluster(written) as block:
            if block.language == "python":
                run_python(block, page, names)
            else:
                run_shell(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_hides_from_the_test(page):
    """As it would in an indented block, or in one marked as text."""
    shown = [block[2] for block in BLOCK.finditer(PAGES[page]) if block[1] == "text"]
    rest = "\n".join([BLOCK.sub("", PAGES[page]), *shown])
    assert (
        re.findall(r"^ *(?:```|>>> |\$ ).*|^ {4,}(?:redcomp|python|make|from|import) .*", rest, re.MULTILINE)
        == []
    )
    assert [text for text in shown if re.search(r"^redcomp ", text, re.MULTILINE)] == []


@pytest.mark.parametrize("line", ["curl example.org", "redcomp list --no-such-option", "make nothing"])
def test_a_line_that_is_unknown_or_wrong_fails(line):
    with pytest.raises(AssertionError):
        run_line(line)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]+))?\)", BLOCK.sub("", PAGES[page])):
        target = (page.parent / name).resolve() if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_readme_lists_every_page():
    readme = PAGES[ROOT / "README.md"]
    names = [page.relative_to(ROOT).as_posix() for page in PAGES if page.parent != ROOT]
    assert [name for name in names if f"({name})" not in readme] == []


def test_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "generate_reference.py"))
    for name in generator["PAGES"]:
        assert PAGES[ROOT / "docs" / name] == generator["render"](name), "run `make docs`"


@pytest.mark.parametrize("page", ["choosing.md", "migrating.md"])
def test_the_pipelines_that_a_page_recommends_check(page):
    pipelines = re.findall(r"\| `([^`]+)` \|$", PAGES[ROOT / "docs" / page], re.MULTILINE)
    assert len(set(map(parse, pipelines))) > 10
