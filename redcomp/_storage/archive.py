"""The container: a zip of a JSON manifest, which is checked first, and the state in skops's format."""

from __future__ import annotations

import io
import json
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..plugin._limits import MODEL_FILE_BYTES
from .trust import trusted_types, type_names

FORMAT = 1
_MANIFEST, _STATE = "manifest.json", "state.skops"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Write a file that appears whole or not at all, so that a crash leaves the old one as it was."""
    path = Path(path).resolve()
    if not path.parent.is_dir() or path.is_dir():
        raise OSError(f"cannot write {path}: {'it is a folder' if path.is_dir() else 'no such folder'}")
    draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_archive(path: str | os.PathLike[str], manifest: dict[str, Any], state: Any) -> None:
    import skops.io

    packed = skops.io.dumps(state)
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_MANIFEST, json.dumps({"format": FORMAT, **manifest}, indent=2, default=str))
        archive.writestr(_STATE, packed)


def read_manifest(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        manifest = json.loads(_read_member(path, _MANIFEST))
    except (json.JSONDecodeError, UnicodeDecodeError):
        raise _damaged(path) from None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
        raise _damaged(path)
    if manifest["format"] > FORMAT:
        raise ValueError(
            f"{path} has model format {manifest['format']}, but this redcomp reads up to {FORMAT}; "
            "install a newer redcomp"
        )
    return manifest


def read_state(path: str | os.PathLike[str], trusted: Iterable[Any]) -> Any:
    import skops.io

    packed = _read_member(path, _STATE)
    found = skops.io.get_untrusted_types(data=packed)
    if strangers := sorted(set(found) - trusted_types() - type_names(trusted)):
        raise ValueError(
            f"{path} holds types that redcomp does not trust: {', '.join(strangers)}. Loading them may "
            f"run their code. If you trust the file, pass trusted={strangers}, or --trust for each"
        )
    try:
        return skops.io.loads(packed, trusted=found)
    except ImportError as error:
        raise ValueError(f"{path} needs the module {error.name!r}; install its package") from error


def _read_member(path: str | os.PathLike[str], name: str) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_unpacked_size(archive, path)
            content = archive.read(name)
        if name == _STATE:  # itself an archive
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                _check_unpacked_size(archive, path)
        return content
    except (zipfile.BadZipFile, KeyError, EOFError, zlib.error, NotImplementedError):
        raise _damaged(path) from None


def _check_unpacked_size(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> None:
    if (size := sum(member.file_size for member in archive.infolist())) > MODEL_FILE_BYTES.value:
        raise ValueError(
            f"{path} unpacks to {size:,} bytes, and {MODEL_FILE_BYTES}; raise it if you trust the file"
        )


def _damaged(path: str | os.PathLike[str]) -> ValueError:
    return ValueError(
        f"{path} is not a redcomp model file, or is truncated or damaged; copy or save it again"
    )
