"""Model files."""

from .archive import read_manifest
from .models import load, load_with_extras, save, save_with_extras

__all__ = ["load", "load_with_extras", "read_manifest", "save", "save_with_extras"]
