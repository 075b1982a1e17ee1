"""Writes a file that appears whole or not at all, so that a crash leaves the old one as it was."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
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
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # a failed write names no file
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
