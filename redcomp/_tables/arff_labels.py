"""Finds the labels of an ARFF file: in Mulan's XML beside it, or else by MEKA's -C in its relation's name."""

import re
import warnings
from pathlib import Path
from xml.etree import ElementTree

from .cells import as_text
from .source import Source

_FAULTS = (ElementTree.ParseError, ValueError, LookupError, OSError)


def find_labels(source: Source, relation: str, names: list[str]) -> list[str]:
    """A fault is only a note, since an option may name the labels."""
    beside = sorted(source.path.parent.glob("*.[xX][mM][lL]")) if source.path else []
    stem = re.sub(r"(\.arff)?(\.(gz|bz2|xz|zip))?$", "", Path(source.name).name.lower())
    stems = stem, re.sub(r"[-._](train|test|valid|dev)\w*$", "", stem)
    own = [xml for each in stems for xml in beside if xml.stem.lower() == each][:1]
    match = re.search(r"(?<![\w-])-C\s+(-?\d+)", relation)
    if not own and match and 0 < abs(n := int(match[1])) < len(names):
        source.facts.append(f"-C names the {'first' if n > 0 else 'last'} {abs(n)} columns as labels")
        return names[:n] if n > 0 else names[n:]
    found: dict[tuple[str, ...], str] = {}
    for xml in own or beside:
        try:
            found[_mulan_labels(xml, names)] = xml.name
        except _FAULTS as error:
            if own:
                warnings.warn(f"{xml} is not used: {error}", stacklevel=2)
    if len(found) > 1:
        warnings.warn(f"{' and '.join(found.values())} name different labels, so none is used", stacklevel=2)
    if len(found) != 1:
        return []
    labels, name = found.popitem()
    source.facts.append(f"{name} names {len(labels)} labels")
    return list(labels)


def _mulan_labels(xml: Path, names: list[str]) -> tuple[str, ...]:
    labels = {as_text(label.get("name")) for label in ElementTree.parse(xml).iterfind(".//{*}label")}
    if not labels:
        raise ValueError("it names no labels")
    if absent := labels - set(names):
        raise ValueError(f"it names the label {min(absent)!r}, which is not an attribute")
    return tuple(name for name in names if name in labels)
