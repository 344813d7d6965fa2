"""Unpacking a `.mcpb` bundle, which is a ZIP archive from anywhere."""

import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from ghostlab_formats.errors import UsageError
from ghostlab_formats.text.wording import some

MANIFEST = "manifest.json"
MOST_BYTES = 2**30
MOST_ENTRIES = 100_000
MOST_LEVELS = 64

_PACK = "Pack it with `mcpb pack`."


def unpack(bundle: Path, folder: Path, only: str | None = None) -> list[str]:
    """Into an empty folder. Returns what would not work on every system.

    It makes no link, so no path can lead out through one. `mcpb unpack` does the same: a link becomes a text file.
    """
    with _opened(bundle) as archive:
        entries = _checked_entries(bundle, archive)
        for path, entry in entries.items():
            if only not in (None, str(path)):
                continue
            (folder / (path if _is_folder(entry) else path.parent)).mkdir(parents=True, exist_ok=True)
            if not _is_folder(entry):
                with archive.open(entry) as content, (folder / path).open("wb") as file:
                    shutil.copyfileobj(content, file)
                (folder / path).chmod(0o755 if _mode(entry) & 0o100 else 0o644)
    oddities = {
        "Hosts unpack these links as text files": [
            str(path) for path, entry in entries.items() if stat.S_ISLNK(_mode(entry)) and ".bin" not in path.parts
        ],
        "Only Windows takes the backslashes in these paths for folders": [
            entry.orig_filename for entry in entries.values() if "\\" in entry.orig_filename
        ],
    }
    return [f"{what}: {some(paths, most=3)}." for what, paths in oddities.items() if paths]


@contextmanager
def _opened(bundle: Path) -> Iterator[zipfile.ZipFile]:
    try:
        if bundle.stat().st_size > MOST_BYTES:
            raise UsageError(f"{bundle}: it is larger than {MOST_BYTES >> 20:,} MiB, the limit.")
        with zipfile.ZipFile(bundle) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise UsageError(f"{bundle}: this is not a whole ZIP archive ({error}). {_PACK}") from None
    except OSError as error:
        cause = "there is no such file" if not bundle.exists() else f"it cannot be unpacked: {error.strerror or error}"
        raise UsageError(f"{bundle}: {cause}.") from None


def _checked_entries(bundle: Path, archive: zipfile.ZipFile) -> dict[PurePosixPath, zipfile.ZipInfo]:
    """The sizes that the archive declares can be trusted, since no more than that is ever read."""
    if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
        raise UsageError(f"{bundle}: it unpacks to more than {MOST_BYTES >> 20:,} MiB, the limit.")
    entries, places = {}, set[PurePosixPath]()
    for number, entry in enumerate(archive.infolist()):
        path = PurePosixPath(entry.filename.replace("\\", "/"))
        if path.is_absolute() or any(re.fullmatch(r"[. ]+|[A-Za-z]:.*", part) for part in path.parts):
            raise UsageError(f"{bundle}: its entry {entry.filename[:200]!r} leads out of the bundle. {_PACK}")
        if len(path.parts) > MOST_LEVELS:
            raise UsageError(f"{bundle}: it has folders more than {MOST_LEVELS} deep, the limit.")
        if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UsageError(f"{bundle}: it is encrypted, or compressed in a way that hosts cannot read. {_PACK}")
        entries[path] = entry
        places |= {path} if path.parent in places else {path, *path.parents}
        if max(number, len(places) - 2) >= MOST_ENTRIES:
            raise UsageError(f"{bundle}: it has more than {MOST_ENTRIES:,} files and folders, the limit.")
    if PurePosixPath(MANIFEST) not in entries:
        inner = min((path for path in entries if path.name == MANIFEST), key=lambda path: len(path.parts), default=None)
        fix = f"Pack what is in {inner.parent}/, and not that folder itself." if inner else _PACK
        raise UsageError(f"{bundle}: it has no {MANIFEST} at its top. {fix}")
    return entries


def _is_folder(entry: zipfile.ZipInfo) -> bool:
    return entry.filename.endswith(("/", "\\"))


def _mode(entry: zipfile.ZipInfo) -> int:
    return entry.external_attr >> 16
