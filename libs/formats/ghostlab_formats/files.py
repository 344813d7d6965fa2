"""Writing files so that a crash leaves the old content or the new, never a part."""

import os
import secrets
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BufferedWriter
from pathlib import Path
from typing import BinaryIO, Literal

from ghostlab_formats.document import utf8


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete."""
    existing = None
    if os.path.lexists(path):
        existing = path.stat() if path.exists() else None
        if existing and not stat.S_ISREG(existing.st_mode):
            # Such as /dev/stdout, which must be written to and not replaced.
            with path.open("wb") as file:
                yield file
            return
        path = path.resolve()
    draft = path.with_name(f".{secrets.token_hex(6)}.tmp")
    file = _open_with_folders(draft, "wb")
    try:
        with file:
            yield file
        if existing:
            draft.chmod(existing.st_mode)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(utf8(content) if isinstance(content, str) else content)


def append_line(path: Path, text: str | bytes) -> None:
    with _open_with_folders(path, "ab") as file:
        file.write((utf8(text) if isinstance(text, str) else text) + b"\n")


def _open_with_folders(path: Path, mode: Literal["wb", "ab"]) -> BufferedWriter:
    try:
        return path.open(mode)
    except (FileNotFoundError, NotADirectoryError):
        # The first for a link that leads nowhere yet, the second for a path that goes through `new/..`.
        for folder in (path.parent.resolve(), path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        return path.open(mode)


def write_files(folder: Path, files: Mapping[str, object]) -> list[Path]:
    for name, content in files.items():
        write_atomically(folder / name, str(content))
    return [folder / name for name in files]
