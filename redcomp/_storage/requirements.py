"""What a model file needs installed: noted when it is saved, and checked before it is loaded."""

from __future__ import annotations

import functools
import platform
from importlib import metadata
from typing import Any

from .._language import Plan
from .._language.steps import LearnerStep
from .._registry import installed

_LIBRARIES = ("redcomp", "numpy", "scipy", "scikit-learn", "skops")


def describe_requirements(plan: Plan, *, holds_objects: bool) -> dict[str, Any]:
    """`pinned` lists the libraries whose own objects are in the file, which must keep their minor version."""
    steps = list(plan._top.walk())
    modules = {_top_module(part) for step in steps for part in (step.kind, getattr(step, "stage", step.kind))}
    packages = {step.package for step in steps} | modules
    plugins = sorted({entry.package for entry in installed().entries if not entry.builtin} & packages)
    pinned: set[str] = set()
    if holds_objects:
        owners = {_top_module(step.estimator) for step in steps if isinstance(step, LearnerStep)}
        pinned = {"scikit-learn", *filter(None, map(_distribution, owners - {"sklearn"}))} - {"redcomp"}
    return {
        "versions": {"python": platform.python_version()}
        | {name: _version(name) for name in (*_LIBRARIES, *pinned)},
        "pinned": sorted(pinned),
        "plugins": {
            package: {"distribution": (name := _distribution(package) or package), "version": _version(name)}
            for package in plugins
        },
    }


def check_requirements(manifest: dict[str, Any], source: Any) -> None:
    present = {entry.package for entry in installed().entries}
    for package, plugin in manifest["plugins"].items():
        if package not in present:
            wanted = plugin["distribution"] + (f"=={plugin['version']}" if plugin["version"] else "")
            raise ValueError(f"{source} needs the redcomp plugin {package!r}; install {wanted}")
    for name in manifest["pinned"]:
        then, now = manifest["versions"][name], _version(name)
        if now is None or now.split(".")[:2] != then.split(".")[:2]:
            found = f"version {now} cannot be relied on to read" if now else "is not installed"
            raise ValueError(
                f"{source} holds estimators from {name} {then}, which {found}; "
                f"install {name}=={then}, or fit the model again"
            )


def _top_module(instance: object) -> str:
    return type(instance).__module__.partition(".")[0]


@functools.cache
def _distribution(module: str) -> str | None:
    return next(iter(metadata.packages_distributions().get(module, ())), None)


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
