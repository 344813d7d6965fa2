"""Keeps a sandbox from the sockets of the machine that it runs on, which a network namespace leaves within reach."""

from __future__ import annotations

import os
import stat

from . import kernel

_UNIX, _INET, _INET6, _NETLINK = 1, 2, 10, 16
# Far too large to search at each start, and only the system's packages write there.
PACKAGED = {f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")}


def shut_out(bare_folders: list[str], notes: list[str]) -> bool:
    """Whether none is within reach. `bare_folders` are those of the machine that have no overlay."""
    if not kernel.can_refuse_calls():
        notes.append(f"not sealed: system calls cannot be filtered on {os.uname().machine}")
        return False
    # Other families, such as AF_VSOCK, lead out of a network namespace.
    kernel.refuse_calls({"socket": [{0: family} for family in (_UNIX, _INET, _INET6, _NETLINK)], "io_uring_setup": []})
    if found := first_in(bare_folders):
        notes.append(f"not sealed: {found} may lead to a program of this machine, and no overlay can hide it")
    return not found


def first_in(roots: list[str]) -> str | None:
    """A socket, a FIFO, or a folder that could hold one unseen."""
    folders, skipped = list(roots), {*roots, *PACKAGED}
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                for entry in listing:
                    if entry.is_dir(follow_symlinks=False):
                        folders += [] if entry.path in skipped else [entry.path]
                    elif not (entry.is_file(follow_symlinks=False) or entry.is_symlink()) and _is_socket(entry.path):
                        return entry.path
        except OSError:
            if os.path.isdir(folder) and os.access(folder, os.X_OK):
                return folder
    return None


def _is_socket(path: str) -> bool:
    return stat.S_IFMT(os.lstat(path).st_mode) in (stat.S_IFSOCK, stat.S_IFIFO)
