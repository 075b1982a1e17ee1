"""Makes a plugin's folder look installed to this process, which is much quicker than pip."""

import importlib
import sys
import tempfile
import tomllib
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from redcomp._cli import main
from redcomp._plan import registry


@contextmanager
def installed(folder):
    """Yields the folders that another process needs on its path."""
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    points = project["entry-points"]["redcomp"]
    with tempfile.TemporaryDirectory() as site:
        info = Path(site, f"{project['name'].replace('-', '_')}-0.dist-info")
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: 0\n")
        lines = ["[redcomp]", *(f"{name} = {module}" for name, module in points.items())]
        (info / "entry_points.txt").write_text("\n".join(lines))
        paths = [site, str(folder)]
        with patch.object(sys, "path", [*paths, *sys.path]), patch.object(sys, "dont_write_bytecode", True):
            importlib.invalidate_caches()
            registry.installed.cache_clear()
            try:
                yield paths
            finally:
                registry.installed.cache_clear()
                for name in [name for name in sys.modules if name.partition(".")[0] in points.values()]:
                    del sys.modules[name]


def command(capsys, *arguments):
    """The exit status of `redcomp ARGUMENTS`, and all that it printed."""
    try:
        main(arguments)
    except SystemExit as stop:
        return stop.code, "".join(capsys.readouterr())
    raise AssertionError("the command line returned without an exit status")
