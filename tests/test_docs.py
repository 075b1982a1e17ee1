"""The manual's code runs, its links lead somewhere, and its reference is current."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

from redcomp import parse

ROOT = Path(__file__).parent.parent
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
PYTHON_BLOCK = re.compile(r"^```(?:python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if PYTHON_BLOCK.search(PAGES[p])], ids=lambda p: p.name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    """A page's blocks share their names. In one written with `>>>`, the output must match too."""
    monkeypatch.chdir(tmp_path)
    text, names = PAGES[page], {"__name__": "__main__"}
    for block in PYTHON_BLOCK.finditer(text):
        source, line = block[1], text.count("\n", 0, block.start(1))
        if source.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(source, names, page.name, str(page), line)
            runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
            assert not runner.run(session, clear_globs=False).failed
            names = session.globs
        else:
            exec(compile("\n" * line + source, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", PAGES[page])
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_readme_lists_every_page():
    readme = PAGES[ROOT / "README.md"]
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "generate_reference.py"))
    assert PAGES[ROOT / "docs" / "reference.md"] == generator["render"](), "run `make docs`"


@pytest.mark.parametrize("page", ["choosing.md", "migrating.md"])
def test_the_pipelines_that_a_page_recommends_check(page):
    pipelines = re.findall(r"\| `([^`]+)` \|$", PAGES[ROOT / "docs" / page], re.MULTILINE)
    assert len(set(map(parse, pipelines))) > 10
