"""A set of files and links, read from a folder or from an archive that nobody trusts, and written canonically."""

import gzip
import hashlib
import io
import os
import posixpath
import stat
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, Self

import zstandard

from ghostlab_formats.agents.workspace import WorkspaceEntry
from ghostlab_formats.errors import GhostlabError

_CHUNK = 256 * 1024
_HEADER_BYTES = 4096
_LONGEST_NAME, _LONGEST_PATH = 255, 2048
_MOST_LINKS_FOLLOWED = 40
_ZSTD_MAGIC, _GZIP_MAGIC = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"


class BadTreeError(GhostlabError):
    """The files are corrupt, too large, or unsafe to unpack."""


class TreeLimits(NamedTuple):
    members: int = 100_000
    member_bytes: int = 2**30
    total_bytes: int = 4 * 2**30


USUAL_LIMITS = TreeLimits()


class Tree:
    """Contents go to one temporary file, so no path or link of the tree ever exists on this machine."""

    def __init__(self, limits: TreeLimits = USUAL_LIMITS) -> None:
        self.total_bytes = 0
        self._limits = limits
        self._entries: dict[str, WorkspaceEntry] = {}
        self._offsets: dict[str, int] = {}
        self._contents = tempfile.TemporaryFile()  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._contents.close()

    @property
    def entries(self) -> list[WorkspaceEntry]:
        return [self._entries[path] for path in sorted(self._entries)]

    def content(self, path: str) -> bytes:
        self._contents.seek(self._offsets[path])
        return self._contents.read(self._entries[path].size)

    def put_file(self, path: str, content: bytes, *, executable: bool = False) -> None:
        self._put_stream(path, io.BytesIO(content), len(content), executable)

    def put_link(self, path: str, target: str) -> None:
        if not target or "\0" in target or len(os.fsencode(target)) > _LONGEST_PATH:
            raise BadTreeError(f"the link {path} has no usable target")
        self._put(WorkspaceEntry(path=path, kind="symlink", mode="0777", target=target))

    def add_folder(self, root: Path, skip: Callable[[str], bool] = lambda path: False) -> None:
        """Follows no link. Folders and special files make no entry."""
        folders = [root]
        while folders:
            for place in folders.pop().iterdir():
                if skip(path := place.relative_to(root).as_posix()):
                    continue
                found = place.lstat()
                if stat.S_ISDIR(found.st_mode):
                    folders.append(place)
                elif stat.S_ISLNK(found.st_mode):
                    self.put_link(path, os.readlink(place))  # noqa: PTH115  (a Path would tidy the target)
                elif stat.S_ISREG(found.st_mode):
                    with place.open("rb") as file:
                        self._put_stream(path, file, found.st_size, bool(found.st_mode & stat.S_IXUSR))

    def add_archive(self, archive: Path) -> None:
        """A tar archive: plain, gzip or zstd."""
        try:
            with archive.open("rb") as file, _decompressed(file) as stream:
                self._add_members(_Rationed(stream))
        except (tarfile.TarError, zstandard.ZstdError, zlib.error, gzip.BadGzipFile, EOFError, ValueError) as error:
            raise BadTreeError(f"it is not a whole tar archive ({error})") from None
        except RecursionError:
            raise BadTreeError("its headers have no end") from None
        for path in self._entries:
            if parent := next((each for each in PurePosixPath(path).parents if str(each) in self._entries), None):
                raise BadTreeError(f"{path} lies inside {parent}, which is not a folder")

    def destination(self, link: str) -> str:
        """The path that a link leads to, through any other links. Raises if it leaves the tree on the way."""
        reached: list[str] = []
        ahead, followed = link.split("/"), 0
        while ahead and followed <= _MOST_LINKS_FOLLOWED:
            step = ahead.pop(0)
            entry = self._entries.get("/".join([*reached, step]))
            if (step == ".." and not reached) or (entry and entry.target.startswith("/")):
                raise BadTreeError(f"the link {link} is absolute or leads outside ({self._entries[link].target})")
            if entry and entry.target:
                ahead[:0], followed = entry.target.split("/"), followed + 1
            elif step == "..":
                reached.pop()
            elif step not in ("", "."):
                reached.append(step)
        # A loop leads nowhere, which does no harm.
        return link if followed > _MOST_LINKS_FOLLOWED else "/".join(reached)

    def check_links(self) -> None:
        for entry in self._entries.values():
            if entry.target:
                self.destination(entry.path)

    def save(self, archive: Path) -> None:
        """The same tree always gives the same bytes. The name's ending chooses the compression."""
        with (
            archive.open("wb") as file,
            _compressed(file, archive.name) as stream,
            tarfile.open(fileobj=stream, mode="w|", format=tarfile.PAX_FORMAT) as tar,
        ):
            for entry in self.entries:
                member = tarfile.TarInfo(entry.path)
                member.mode, member.size, member.linkname = int(entry.mode, 8), entry.size, entry.target
                member.type = tarfile.SYMTYPE if entry.target else tarfile.REGTYPE
                self._contents.seek(self._offsets.get(entry.path, 0))
                tar.addfile(member, self._contents)

    def _add_members(self, stream: "_Rationed") -> None:
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=_WholeHeader) as archive:  # type: ignore[call-overload]
            for member in _members(archive, self._limits.members):
                path = posixpath.normpath(member.name)
                if member.name.startswith("/") or ".." in member.name.split("/"):
                    raise BadTreeError(f"the path {member.name} leads outside")
                if path in self._entries:
                    raise BadTreeError(f"it holds {path} twice")
                stream.allowance += _HEADER_BYTES + (member.size if member.isfile() else 0)
                if member.issym():
                    self.put_link(path, member.linkname)
                elif member.isfile():
                    self._put_stream(path, archive.extractfile(member), member.size, bool(member.mode & stat.S_IXUSR))
                elif not member.isdir():
                    raise BadTreeError(f"{path} is a device, a pipe or a hard link")
        while stream.read(_CHUNK):  # The checksum comes last.
            pass

    def _put_stream(self, path: str, source: IO[bytes], size: int, executable: bool) -> None:
        if not 0 <= size <= self._limits.member_bytes:
            raise BadTreeError(f"{path} is larger than {self._limits.member_bytes:,} bytes")
        if self.total_bytes + size > self._limits.total_bytes:
            raise BadTreeError(f"the files are larger than {self._limits.total_bytes:,} bytes in all")
        digest, start = hashlib.sha256(), self._contents.seek(0, io.SEEK_END)
        while chunk := source.read(_CHUNK):
            digest.update(chunk)
            self._contents.write(chunk)
        size, self._offsets[path] = self._contents.tell() - start, start
        self.total_bytes += size
        self._put(
            WorkspaceEntry(
                path=path, kind="file", mode="0755" if executable else "0644", size=size, sha256=digest.hexdigest()
            )
        )

    def _put(self, entry: WorkspaceEntry) -> None:
        name = os.fsencode(entry.path)
        too_long = len(name) > _LONGEST_PATH or max(map(len, name.split(b"/"))) > _LONGEST_NAME
        if too_long or name == b"." or b"\0" in name:
            raise BadTreeError(f"no file can have the path {entry.path[:80]!r}")
        self._entries[entry.path] = entry
        if len(self._entries) > self._limits.members:
            raise BadTreeError(f"there are more than {self._limits.members:,} files")


class _Rationed:
    """tarfile holds a header in memory however long it claims to be, and a compressed one costs nothing to send."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.allowance = 2**20
        self._stream = stream

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.allowance -= len(data)
        if self.allowance < 0:
            raise BadTreeError("it holds far more than its files")
        return data


class _WholeHeader(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the end of the archive, and would lose the files after it."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(str(error)) from None


def _members(archive: tarfile.TarFile, most: int) -> Iterator[tarfile.TarInfo]:
    """Folders make no entry, so they have as many places again."""
    for number, member in enumerate(archive, start=1):
        if number > 2 * most:
            raise BadTreeError(f"there are more than {most:,} files or folders")
        member.pax_headers = {}
        yield member


def _decompressed(file: io.BufferedReader) -> AbstractContextManager[Any]:
    start = file.peek(len(_ZSTD_MAGIC))
    if start.startswith(_ZSTD_MAGIC):
        return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    return gzip.GzipFile(fileobj=file) if start.startswith(_GZIP_MAGIC) else nullcontext(file)


def _compressed(file: IO[bytes], name: str) -> AbstractContextManager[Any]:
    if name.endswith(".zst"):
        return zstandard.ZstdCompressor(write_checksum=True).stream_writer(file)
    if name.endswith((".gz", ".tgz")):
        return gzip.GzipFile(filename="", fileobj=file, mode="wb", compresslevel=6, mtime=0)
    return nullcontext(file)
