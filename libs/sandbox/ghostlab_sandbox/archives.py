"""Tar archives of files that go into a sandbox or come out of one."""

import io
import os
import posixpath
import shutil
import tarfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO


def pack_tree(
    source: Path,
    name: str,
    into: IO[bytes],
    skip: Callable[[str], bool] = lambda path: False,
    more: Mapping[str, str] | None = None,
) -> None:
    """Packs a file or a folder as `name`. The paths of `skip` and `more` are within the folder. Links stay links."""

    def portable(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if member.isdev() or skip(posixpath.relpath(member.name, name)):
            return None
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        member.mode |= 0o700 if member.isdir() else 0o600
        return member

    with tarfile.open(fileobj=into, mode="w") as archive:
        archive.add(source.resolve(), name, filter=portable)
        add_files(archive, {f"{name}/{path}": text for path, text in (more or {}).items()}, 0o644)


def pack_files(files: Mapping[str, str | bytes], mode: int) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        add_files(archive, files, mode)
    return packed.getvalue()


def add_files(archive: tarfile.TarFile, files: Mapping[str, str | bytes], mode: int) -> None:
    for path, content in files.items():
        data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
        member = tarfile.TarInfo(path.lstrip("/"))
        member.size, member.mode, member.mtime = len(data), mode, int(time.time())
        archive.addfile(member, io.BytesIO(data))


def unpack(stream: IO[bytes], destination: Path) -> None:
    """Keeps folders, files, and links that stay within the destination. Debian 12's tarfile has no filter for this."""
    destination.mkdir(parents=True, exist_ok=True)
    links = []

    def stays_inside(path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(destination.resolve())

    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in sorted(archive, key=tarfile.TarInfo.issym):
            path = destination / member.name
            if ".." in member.name.split("/") or not stays_inside(path):
                continue
            (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
            if member.issym() and not os.path.lexists(path):
                path.symlink_to(member.linkname)
                links.append(path.parent.resolve() / path.name)
            elif member.isfile() and not member.issparse() and (content := archive.extractfile(member)):
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                path.chmod(0o755 if member.mode & 0o100 else 0o644)
    for link in [link for link in links if not stays_inside(link)]:
        link.unlink()
