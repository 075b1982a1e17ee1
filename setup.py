"""Lists the packages: left to itself, setuptools would also ship examples/third_party."""

import tomllib
from pathlib import Path

from setuptools import find_packages, setup

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
folders = project["tool"]["setuptools"]["package-dir"]
inner = [f"{top}.{package}" for top, folder in folders.items() for package in find_packages(folder)]
setup(packages=[*folders, *inner])
