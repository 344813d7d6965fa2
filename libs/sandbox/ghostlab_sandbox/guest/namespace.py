"""Builds the file system of a sandbox that starts empty."""

from __future__ import annotations

import contextlib
import os
import stat

from . import host_sockets, kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def build(
    copies: list[list[str]],
    overlays: dict[str, dict[str, Any]],
    places: list[str],
    hidden: dict[str, str | None],
    originals: str,
    searched: list[str],
    may_mount: bool,
    network: bool,
    home: str,
    notes: list[str],
) -> tuple[dict[str, tuple[str, str]], bool]:
    """`places` are those that bwrap has mounted something on. `originals` holds what copies and overlays start from.
    `hidden` paths are left out, or hold the text that is given. `searched` folders are known to hold no socket.

    Returns the layers of each writable overlay (below, changes), and whether the machine's sockets are shut out.
    """
    layers = _add_overlays(overlays, places, hidden, notes) if may_mount else {}
    os.makedirs(originals, exist_ok=True)
    source = _held(originals)
    if may_mount:
        kernel.mount("tmpfs", originals, "size=4k")
    kernel.drop_capabilities()
    for original, target in copies:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        _copy(f"{source}/{original}", target, {*places, *hidden} - {target}, notes)
    for path, text in hidden.items():
        if text is not None and not os.path.lexists(path) and os.path.isdir(os.path.dirname(path)):
            _write(path, text)
    _add_account(home)
    bare = [originals, *(place for place in overlays if place not in (*layers, *searched))]
    writable = {place: layers[place] for place in layers if overlays[place]["is_writable"] and place != "/sandbox"}
    return writable, not network and host_sockets.shut_out(bare, notes)


def _add_overlays(
    overlays: dict[str, dict[str, Any]], places: list[str], hidden: dict[str, str | None], notes: list[str]
) -> dict[str, tuple[str, str]]:
    """A socket or a FIFO that is seen through an overlay is not the one below it, so read-only folders get one too."""
    layers = {}
    kernel.own_mounts()
    for place, beneath in [(place, _held(place)) for place in sorted(places)]:
        if not os.path.samefile(place, beneath):  # The overlay of a folder around it has buried it.
            kernel.bind(beneath, place)
        try:
            if place in overlays:
                layers[place] = _overlay(place, hidden, **overlays[place])
        except OSError as error:
            notes.append(f"{place} cannot have an overlay ({error}), so it is shown directly")
    return layers


def _add_account(home: str) -> None:
    os.makedirs("/etc", exist_ok=True)
    for path, text in (
        ("/etc/passwd", f"sandbox:x:{os.getuid()}:{os.getgid()}::{home}:/bin/sh\n"),
        ("/etc/group", f"sandbox:x:{os.getgid()}:\n"),
        ("/etc/hosts", "127.0.0.1 localhost sandbox\n"),
    ):
        with contextlib.suppress(FileExistsError), open(path, "x") as file:
            file.write(text)
    os.makedirs(home, exist_ok=True)


def _held(path: str) -> str:
    """A name that outlasts a mount over the path, and has none of the commas that separate options."""
    return f"/proc/self/fd/{os.open(path, os.O_PATH)}"


def _overlay(
    place: str, hidden: dict[str, str | None], original: str, layer: str, is_writable: bool
) -> tuple[str, str]:
    changes, work = f"{layer}/files", f"{layer}/work"
    for folder in (changes, work, original):
        os.makedirs(folder, exist_ok=True)
    for path in (path for path in hidden if path.startswith(f"{place}/")):
        os.makedirs(os.path.dirname(changed := changes + path[len(place) :]), exist_ok=True)
        if (text := hidden[path]) is None:
            os.mknod(changed, stat.S_IFCHR)  # How an overlay marks a deletion.
        else:
            _write(changed, text)
    below = _held(original)
    options = f"lowerdir={below},upperdir={changes},workdir={work}" if is_writable else f"lowerdir={changes}:{below}"
    kernel.mount("overlay", place, f"{options},userxattr")
    return below, changes


def _write(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write(text)


def _copy(original: str, target: str, left_out: set[str], notes: list[str]) -> None:
    if target in left_out:
        return
    try:
        found = os.lstat(original)
        if stat.S_ISLNK(found.st_mode):
            os.symlink(os.readlink(original), target)
            return
        if stat.S_ISDIR(found.st_mode):
            os.makedirs(target, exist_ok=True)
            for name in os.listdir(original):
                _copy(f"{original}/{name}", f"{target}/{name}", left_out, notes)
        elif stat.S_ISREG(found.st_mode):
            with open(original, "rb", buffering=0) as source, open(target, "wb", buffering=0) as copy:
                while os.sendfile(copy.fileno(), source.fileno(), None, 1 << 24):
                    pass
        else:
            return
        os.chmod(target, stat.S_IMODE(found.st_mode))
        os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))
    except OSError as error:
        notes.append(f"{target} was not copied: {error.strerror}")
