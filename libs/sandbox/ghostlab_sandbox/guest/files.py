"""Moves files in and out of the sandbox, and notices which of them change."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator

from .filters import is_left_out
from .link import GuestChannel
from .links import is_within, links_on_the_way
from .pipes import open_without_waiting

_NOT_STATE = {"__pycache__", ".cache", ".npm", ".ghostlab", "node-compile-cache", "node_modules"}
_NO_FILES = ("/proc", "/sys", "/dev")
_GONE = "gone"
_LARGEST_HASHED = 4 * 1024 * 1024


def refuse_links_through_proc(path: str) -> None:
    """For the supervisor, /proc/self leads to the folders that it holds open, with the files that are hidden."""
    if any(is_within(link, "/proc") for link in links_on_the_way(path)):
        raise PermissionError(13, "It is a link through /proc", path)


def where_to_write(path: str, twins: dict[str, str]) -> str:
    """`twins` gives, for each read-only mount, a second mount of the same files that is not."""
    return next((twin + path[len(folder) :] for folder, twin in twins.items() if is_within(path, folder)), path)


def put(channel: GuestChannel, path: str, twins: dict[str, str]) -> None:
    import tarfile

    def placed(member: tarfile.TarInfo) -> tarfile.TarInfo:
        if twins and path == "/":
            member.name = where_to_write(os.path.join(path, member.name), twins).lstrip("/")
        return member

    os.makedirs(path := where_to_write(path, twins), exist_ok=True)
    with tarfile.open(fileobj=channel, mode="r|*", bufsize=65536) as archive:  # type: ignore[call-overload]
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(path, map(placed, archive))


def get(channel: GuestChannel, path: str, exclude: list[str], retain: list[str]) -> None:
    """Sends a folder's content, or a single file under its own name, as a tar archive."""
    import tarfile

    def wanted(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if is_left_out(member.name, exclude, retain) or member.isdev() else member

    folder, names = (path, sorted(os.listdir(path))) if os.path.isdir(path) else _alone(path)
    with tarfile.open(fileobj=channel, mode="w|", bufsize=65536) as archive:  # type: ignore[call-overload]
        archive.inodes = _NoHardLinks()
        for name in names:
            archive.add(os.path.join(folder, name), name, filter=wanted)


def read(channel: GuestChannel, path: str) -> None:
    with open_without_waiting(path) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise FileNotFoundError(2, "Not a regular file", path)
        while data := file.read(65536):
            channel.write(data)


def listing(folder: str, most: int) -> list[str]:
    """The shallowest paths first. A folder's ends in a slash."""
    found = [folder.rstrip("/") + "/"] if os.path.isdir(folder) else []
    for parent in found:
        if parent.endswith("/") and len(found) < most and os.access(parent, os.R_OK | os.X_OK):
            names = [] if os.path.exists(parent + "pyvenv.cfg") else sorted(os.listdir(parent))
            paths = [parent + name for name in names if name not in _NOT_STATE and not name.startswith(".")]
            found += [
                path + "/" * os.path.isdir(path) for path in paths if not (os.path.islink(path) or path in _NO_FILES)
            ]
    return found[:most]


def duplicate(source: str, path: str, as_link: bool) -> None:
    import shutil

    os.makedirs(os.path.dirname(path), exist_ok=True)
    if as_link:
        os.symlink(source, path)
    elif os.path.isdir(source):
        shutil.copytree(source, path, symlinks=True, ignore=shutil.ignore_patterns(".venv", *_NOT_STATE))
    else:
        shutil.copy(source, path)


class Watcher:
    """Tells how files differ from what they were at the first look, so that answers stay small."""

    def __init__(self, roots: list[str], read_only: list[str], layers: dict[str, tuple[str, str]]) -> None:
        """Of an overlay, only its layer of changes is watched: the user's files below may change meanwhile."""
        self._roots = roots
        self._read_only = set(read_only)
        self._layers = layers
        self._started_ns = time.time_ns()
        self._first_looks: dict[tuple[str, ...], dict[str, str]] = {}

    def differences(self, roots: list[str] | None) -> dict[str, tuple[str | None, str | None]]:
        """The first and the present state of each path where the two differ."""
        now = {path: state for root in roots or self._roots for path, state in self._states(root)}
        originals: dict[str, str] = {}
        for folder, (below, changes) in self._layers.items() if not roots else ():
            for changed, state in self._states(changes):
                path, original = folder + changed[len(changes) :], below + changed[len(changes) :]
                if os.path.lexists(original):
                    originals[path] = "folder" if os.path.isdir(original) else "original"
                now[path] = state
        first = {**originals, **self._first_looks.setdefault(tuple(roots or ()), now)}
        pairs = {path: (first.get(path), now.get(path)) for path, _ in first.items() ^ now.items()}
        return {
            path: (None if old == _GONE else old, None if new == _GONE else new) for path, (old, new) in pairs.items()
        }

    def _states(self, root: str) -> Iterator[tuple[str, str]]:
        for folder, folders, names in os.walk(root):
            if "pyvenv.cfg" in names:
                folders.clear()
            folders[:] = [name for name in folders if self._holds_state(folder, name)]
            for name in folders + names:
                path = os.path.join(folder, name)
                try:
                    yield path, self._state(path)
                except OSError:
                    continue

    def _holds_state(self, parent: str, name: str) -> bool:
        return name not in _NOT_STATE and os.path.join(parent, name) not in self._read_only

    def _state(self, path: str) -> str:
        found = os.lstat(path)
        if stat.S_ISDIR(found.st_mode):
            return "folder"
        if stat.S_ISCHR(found.st_mode):  # How an overlay marks a deletion.
            return _GONE
        is_fresh = found.st_mtime_ns > self._started_ns
        if is_fresh and stat.S_ISREG(found.st_mode) and found.st_size <= _LARGEST_HASHED:
            # By content: saving the same state again is no change, and two quick writes can share a time.
            with open(path, "rb") as file:
                return f"{found.st_mode} {hash(file.read())}"
        return f"{found.st_mode} {found.st_size} {found.st_mtime_ns}"


class _NoHardLinks(dict[object, str]):
    """Keeps tarfile from remembering inodes, so that each name carries its own content."""

    def __setitem__(self, inode: object, name: str) -> None:
        pass


def _alone(path: str) -> tuple[str, list[str]]:
    os.lstat(path)
    return os.path.dirname(path), [os.path.basename(path)]
