"""Finds the labels of an ARFF file: in Mulan's XML beside it, or else by MEKA's -C in its relation's name."""

import re
import warnings
from pathlib import Path
from xml.etree import ElementTree

from .cells import as_text
from .source import Source


def find_labels(source: Source, relation: str, names: list[str]) -> list[str]:
    if source.path and (xml := _xml_beside(source.path)):
        try:
            labels = _mulan_labels(xml, names)
        except (ElementTree.ParseError, ValueError) as error:
            # Not an error, since an option may name the labels; nor is -C tried, since it may be stale.
            warnings.warn(f"{xml} is not used: {error}", stacklevel=2)
            return []
        source.facts.append(f"{xml.name} names {len(labels)} labels")
        return labels
    if (match := re.search(r"(?<![\w-])-C\s+(-?\d+)", relation)) and 0 < abs(n := int(match[1])) < len(names):
        source.facts.append(f"-C names the {'first' if n > 0 else 'last'} {abs(n)} columns as labels")
        return names[:n] if n > 0 else names[n:]
    return []


def _xml_beside(path: Path) -> Path | None:
    stem = re.sub(r"(\.arff)?(\.(gz|bz2|xz|zip))?$", "", path.name, flags=re.IGNORECASE)
    whole = re.sub(r"[-._](train|test|valid|dev)\w*$", "", stem, flags=re.IGNORECASE)
    return next(filter(Path.is_file, (path.with_name(f"{name}.xml") for name in (stem, whole))), None)


def _mulan_labels(xml: Path, names: list[str]) -> list[str]:
    labels = {as_text(label.get("name")) for label in ElementTree.parse(xml).iterfind(".//{*}label")}
    if not labels:
        raise ValueError("it names no labels")
    if absent := labels - set(names):
        raise ValueError(f"it names the label {min(absent)!r}, which is not an attribute")
    return [name for name in names if name in labels]
