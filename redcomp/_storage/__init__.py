"""Model files."""

from .archive import read_manifest
from .models import read_model, write_model

__all__ = ["read_manifest", "read_model", "write_model"]
