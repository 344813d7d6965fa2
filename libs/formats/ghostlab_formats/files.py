"""Writing files so that a crash leaves the old content or the new, never a part.

Paths are strings here: a run writes eight files for each case, and pathlib would take as long as the disk.
"""

import os
import stat
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import DEFAULT_BUFFER_SIZE
from pathlib import Path
from typing import BinaryIO, Literal

from ghostlab_formats.document import utf8


@contextmanager
def replacing(path: Path | str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete."""
    existing = None
    if os.path.lexists(path):
        existing = os.stat(path) if os.path.exists(path) else None
        if existing and not stat.S_ISREG(existing.st_mode):
            # Such as /dev/stdout, which must be written to and not replaced.
            with open(path, "wb") as device:
                yield device
            return
        path = Path(path).resolve()
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}.tmp")
    file = _open_with_folders(draft, "wb")
    try:
        with file:
            yield file
        if existing:
            os.chmod(draft, existing.st_mode)
        os.replace(draft, path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


def write_atomically(path: Path | str, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(utf8(content) if isinstance(content, str) else content)


def append_line(path: Path, text: str | bytes) -> None:
    with _open_with_folders(path, "ab") as file:
        file.write((utf8(text) if isinstance(text, str) else text) + b"\n")


def _open_with_folders(path: Path | str, mode: Literal["wb", "ab"]) -> BinaryIO:
    try:
        return open(path, mode, DEFAULT_BUFFER_SIZE)
    except (FileNotFoundError, NotADirectoryError):
        _make_folder(os.path.dirname(path))
        return open(path, mode, DEFAULT_BUFFER_SIZE)


def _make_folder(folder: str) -> None:
    try:
        os.mkdir(folder)
    except OSError:
        # The first for a link that leads nowhere yet, the second for a path that goes through `new/..`.
        for spelling in (Path(folder).resolve(), Path(folder)):
            spelling.mkdir(parents=True, exist_ok=True)


@contextmanager
def temporary_path() -> Iterator[Path]:
    """For a file that is opened more than once, which Windows does not allow of a NamedTemporaryFile."""
    with tempfile.TemporaryDirectory(prefix="ghostlab-") as folder:
        yield Path(folder, "file")


def relative_path(path: Path | str, start: Path | str = ".") -> str:
    """It is the whole path where Windows has no way from one drive to another."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return os.path.abspath(path)


def write_files(folder: Path, files: Mapping[str, object]) -> list[Path]:
    for name, content in files.items():
        write_atomically(folder / name, str(content))
    return [folder / name for name in files]
