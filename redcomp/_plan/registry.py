"""Finds the installed plugins and looks up their kinds, stages and learners by name."""

import dataclasses
import functools
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from importlib.metadata import EntryPoint, entry_points
from types import SimpleNamespace
from typing import Any, Literal

import pluggy

from ..plugin import Kind, Learner, Stage, hookimpl
from ..plugin._hooks import PROJECT, PackageHooks, StageHooks, manager_for

Role = Literal["kind", "stage", "learner"]

# No dot, which would pose as another package, and no double underscore, which `set_params` splits on.
_NAME = re.compile(r"[^\W\d_](?:[-_]?[^\W_])*")

LOCAL = "local"
REGISTERED: dict[tuple[str, ...], type] = {}
"""What `register` was given, which is the package `LOCAL`."""


def normalise(name: str) -> str:
    """Step names ignore letter case, hyphens and underscores."""
    return name.lower().replace("-", "").replace("_", "")


@dataclasses.dataclass(eq=False)
class Entry:
    """One name. `items` holds one kind class, one learner, or a stage class for each source."""

    role: Role
    name: str
    package: str
    items: list[Any]
    builtin: bool = False

    @property
    def item(self) -> Any:
        return self.items[0]

    @property
    def aliases(self) -> list[str]:
        return list(dict.fromkeys(alias for item in self.items for alias in item.aliases))

    @property
    def qualified_name(self) -> str:
        return f"{self.package}.{self.name}"

    @property
    def is_recent(self) -> bool:
        """Whether it is a built-in that 0.1.0 lacked, and so yields its name to anyone else who has it."""
        return self.builtin and getattr(self.item, "is_recent", False)

    def stage_for(self, kind: type[Kind]) -> type[Stage] | None:
        return next(iter(self.stages_for(kind)), None)

    def stages_for(self, kind: type[Kind]) -> list[type[Stage]]:
        """The first that takes the kind, and any others from the same source."""
        stages = [s for s in self.items if s.accepts(kind) and not (kind.is_outermost and s.target == "same")]
        return [s for s in stages if s is stages[0] or s.source == stages[0].source != "any"]


class Registry:
    """Every name that a pipeline may use."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.routes: dict[Entry, list[Any]] = {}
        """Each kind's default hops, once they have been looked up."""
        self._by_name: dict[str, list[Entry]] = defaultdict(list)
        self._finders: list[tuple[str, bool, pluggy.HookCaller]] = []

    def add(self, plugin: object, package: str, *, builtin: bool = False) -> None:
        """Add all that a plugin provides or, if any of it is faulty, nothing."""
        hook = manager_for(PackageHooks, plugin).hook
        found: dict[str, Entry] = {}
        for role, item in _provided(hook):
            if role == "stage" and not builtin:  # ours are checked when used, which spares every start
                _check_hooks(item)
            entry = found.setdefault(normalise(item.name), Entry(role, item.name, package, [], builtin))
            if entry.items and (role, entry.role) != ("stage", "stage"):
                raise ValueError(f"it gives the name {item.name!r} to two things")
            entry.items.append(item)
        for entry in found.values():
            entry.items.sort(key=lambda item: not getattr(item, "primary", True))
            self.entries.append(entry)
            spellings = [entry.name, *entry.aliases]
            for name in {normalise(prefix + name) for name in spellings for prefix in ("", f"{package}.")}:
                self._by_name[name].append(entry)
        self._finders.append((package, builtin, hook.redcomp_find_learner))
        self.routes.clear()

    def find(self, name: str) -> list[Entry]:
        """What a name may mean: nothing, one entry, or several from plugins that clash."""
        listed = self._by_name.get(normalise(name), [])
        return (
            [entry for entry in listed if entry.builtin and not entry.is_recent]
            or self._find_class(name, builtin=True)
            or [*(entry for entry in listed if not entry.builtin), *self._find_class(name, builtin=False)]
            or listed
        )

    def find_for(self, asker: Entry, name: str, role: Role) -> Entry | None:
        """What a plugin means by a name in its declarations: its own entry before anyone else's."""
        for found in (self.find(f"{asker.package}.{name}"), self.find(name)):
            if len(found) == 1 and found[0].role == role and (found[0].builtin or not asker.builtin):
                return found[0]
        return None

    def spelling(self, entry: Entry) -> str:
        """The shortest name that means this entry and no other."""
        shadowed = [found.qualified_name for found in self.find(entry.name)] != [entry.qualified_name]
        return entry.qualified_name if shadowed else entry.name

    def with_role(self, role: Role) -> list[Entry]:
        return [entry for entry in self.entries if entry.role == role]

    def _find_class(self, name: str, *, builtin: bool) -> list[Entry]:
        prefix, _, name = name.rpartition(".")
        found = []
        for finder in list(self._finders) if name[:1].isupper() else ():
            package, is_builtin, find_learner = finder
            if is_builtin != builtin or normalise(prefix) not in ("", normalise(package)):
                continue
            try:
                learner = find_learner(name=name)
            except Exception as error:
                if builtin:
                    raise
                self._finders.remove(finder)
                _warn(f"the class names of the redcomp plugin {package!r} were skipped", error)
                continue
            if learner is not None:
                found.append(Entry("learner", name, package, [learner], builtin))
        return found


def _provided(hook: pluggy.HookRelay) -> Iterator[tuple[Role, Any]]:
    for kinds in hook.redcomp_kinds():
        for kind in kinds:
            _check_declaration(kind, Kind, "name", "default_learner")
            _check_lists(kind(), "defaults")  # a kind in the middle of a pipeline is built with no arguments
            yield "kind", kind
    for stages in hook.redcomp_stages():
        for stage in stages:
            _check_declaration(stage, Stage, "name", "source", "target")
            _check_lists(stage, "adds", "removes")
            yield "stage", stage
    for learners in hook.redcomp_learners():
        for learner in learners:
            _check_declaration(learner, Learner, "name")
            made = learner()
            _check_lists(made, "trusted", of=Hashable)
            paths, wanted = made.estimators, str if learner.build is Learner.build else Hashable
            if not (isinstance(paths, Mapping) and all(isinstance(path, wanted) for path in paths.values())):
                raise TypeError(f"{made.name} must set `estimators` to a dict from kinds to dotted paths")
            yield "learner", made


def _check_hooks(stage: type[Stage]) -> None:
    # Its parameters may have no defaults, and pluggy looks only at the methods.
    if not manager_for(StageHooks, object.__new__(stage)).hook.transform_data.get_hookimpls():
        raise TypeError(f"{stage.__name__} has no transform_data method marked with @hookimpl")


def _check_lists(declared: Any, *attributes: str, of: type = str) -> None:
    """Routing and loading read these of every plugin, so one that is malformed would break them for all."""
    for attribute in attributes:
        names = getattr(declared, attribute)
        if not (isinstance(names, Collection) and all(isinstance(name, of) for name in names)):
            raise TypeError(f"{declared.name} must set `{attribute}` to a tuple of strings")


def _check_declaration(declared: Any, base: type, *attributes: str) -> None:
    if not (isinstance(declared, type) and issubclass(declared, base)):
        raise TypeError(f"{declared!r} is not a subclass of {base.__name__}")
    if base is not Learner and not dataclasses.is_dataclass(declared):
        raise TypeError(f"{declared.__name__} must be decorated with @dataclass(frozen=True)")
    for attribute in attributes:
        if not isinstance(getattr(declared, attribute, None), str):
            raise TypeError(f"{declared.__name__} must set `{attribute}` to a string")
    aliases = getattr(declared, "aliases", ())
    if not isinstance(aliases, tuple | list):
        raise TypeError(f"{declared.__name__} must set `aliases` to a tuple of strings")
    for name in (getattr(declared, "name", None), *aliases):
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise ValueError(f"{name!r} cannot name a step; use letters, digits and single underscores")


@functools.cache
def installed() -> Registry:
    """The registry of every plugin in the `redcomp` entry-point group."""
    registry = Registry()
    # A checkout on sys.path shows the same distribution twice.
    points = {point.value: point for point in entry_points(group=PROJECT)}
    for point in sorted(points.values(), key=lambda point: (not _is_builtin(point), point.value)):
        builtin = _is_builtin(point)
        package = PROJECT if builtin else re.split(r"[.:\s]", point.value)[0]
        try:
            registry.add(point.load(), package, builtin=builtin)
        except (Exception, SystemExit) as error:
            _warn(f"the redcomp plugin {package!r} was skipped", error)
    registry.add(package_of(REGISTERED.values()), LOCAL)
    return registry


def package_of(classes: Iterable[type]) -> object:
    """A plugin that provides these kinds, stages and learners."""
    classes = list(classes)
    by_role = {
        f"redcomp_{role}s": [each for each in classes if issubclass(each, base)]
        for role, base in {"kind": Kind, "stage": Stage, "learner": Learner}.items()
    }
    return SimpleNamespace(**{hook: hookimpl(lambda own=own: own) for hook, own in by_role.items()})


def _is_builtin(point: EntryPoint) -> bool:
    return point.dist is not None and point.dist.name == PROJECT


def _warn(what: str, error: BaseException) -> None:
    warnings.warn(f"{what}: {type(error).__name__}: {error}", RuntimeWarning, stacklevel=3)
