"""Furnishes a sandbox whose file system starts empty."""

from __future__ import annotations

import contextlib
import os
import stat

from . import kernel


def furnish(
    copies: list[list[str]], overlays: list[str], mounted: list[str], tools: str, home: str, notes: list[str]
) -> dict[str, tuple[str, str]]:
    """Returns, for each overlay, the folder below it and the one that receives its changes."""
    layers = {}
    for number, folder in enumerate(overlays):
        try:
            layers[folder] = _overlay(folder, f"{tools}/layers/{number}")
        except OSError as error:
            notes.append(f"{folder} is read-only: it is too large to copy, and cannot have an overlay ({error})")
    kernel.drop_capabilities()
    for original, target in copies:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        _copy(original, target, mounted, notes)
    os.makedirs("/etc", exist_ok=True)
    for path, text in (
        ("/etc/passwd", f"sandbox:x:{os.getuid()}:{os.getgid()}::{home}:/bin/sh\n"),
        ("/etc/group", f"sandbox:x:{os.getgid()}:\n"),
        ("/etc/hosts", "127.0.0.1 localhost sandbox\n"),
    ):
        with contextlib.suppress(FileExistsError), open(path, "x") as file:
            file.write(text)
    os.makedirs(home, exist_ok=True)
    return layers


def _overlay(folder: str, layer: str) -> tuple[str, str]:
    changes, work = f"{layer}/changes", f"{layer}/work"
    os.makedirs(changes)
    os.makedirs(work)
    kernel.own_mounts()
    below = f"/proc/self/fd/{os.open(folder, os.O_RDONLY)}"  # Its name may hold the commas that separate options.
    kernel.mount("overlay", folder, f"lowerdir={below},upperdir={changes},workdir={work},userxattr")
    return below, changes


def _copy(original: str, target: str, mounted: list[str], notes: list[str]) -> None:
    if target in mounted:
        return
    try:
        found = os.lstat(original)
        if stat.S_ISLNK(found.st_mode):
            os.symlink(os.readlink(original), target)
            return
        if stat.S_ISDIR(found.st_mode):
            os.makedirs(target, exist_ok=True)
            for name in os.listdir(original):
                _copy(f"{original}/{name}", f"{target}/{name}", mounted, notes)
        elif stat.S_ISREG(found.st_mode):
            with open(original, "rb") as source, open(target, "wb") as copy:
                while os.sendfile(copy.fileno(), source.fileno(), None, 1 << 24):
                    pass
        else:
            return
        os.chmod(target, stat.S_IMODE(found.st_mode))
        os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))
    except OSError as error:
        notes.append(f"{target} was not copied: {error.strerror}")
