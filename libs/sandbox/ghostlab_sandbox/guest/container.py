"""Prepares a container, whose image may hold nothing but one program. This starts as its root, and ends as its user."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys

from . import host_sockets, kernel
from .files import where_to_write


def enter(
    user: str | int,
    copies: list[list[str]],
    folders: list[str],
    starts: list[str],
    links: dict[str, str],
    drops_capabilities: bool,
    is_alone: bool,
    twins: dict[str, str],
    env: dict[str, str],
    notes: list[str],
) -> bool:
    """`user` is as `docker run --user` takes it, or the number of an account to add. Adds its HOME to `env`.

    `folders` are given to the user, and `starts` only made. Returns whether the machine's sockets are shut out.
    """
    # They would load the image's name services, which are not made for this Python's C library.
    sys.modules["pwd"] = sys.modules["grp"] = None  # type: ignore[assignment]
    os.environ.clear()
    os.makedirs("/etc", exist_ok=True)
    if isinstance(user, int):
        with open("/etc/passwd", "a") as file:
            file.write(f"\nsandbox:x:{user}:{user}::{env['HOME']}:/bin/sh\n")
    uid, gid, groups, home = _account(str(user))
    env.setdefault("HOME", home)
    env.setdefault("HOSTNAME", os.uname().nodename)
    for original, target in copies:
        _replace(target := where_to_write(target, twins), original)
        _give(target, uid, gid)
    for folder in [*folders, *starts]:
        os.makedirs(where_to_write(folder, twins), exist_ok=True)
    for place, target in links.items():
        with contextlib.suppress(OSError):  # The image has its own.
            os.makedirs(os.path.dirname(place), exist_ok=True)
            os.symlink(target, place)
    for folder in folders:
        os.chown(folder, uid, gid)
    # A script's first line cannot start this Python, which needs its own loader.
    sys.executable = (isinstance(user, int) and shutil.which("python3", path=env["PATH"])) or ""
    os.setgroups(groups)
    os.setgid(gid)
    if uid:  # The lab puts files beside a server's folders, to see whether the server reaches them.
        kernel.become_user_who_may_write_anywhere(uid)
    elif drops_capabilities:
        kernel.drop_capabilities()
    return is_alone and host_sockets.shut_out([], notes)


def _account(user: str) -> tuple[int, int, list[int], str]:
    """The user, the group, the other groups and the home, by the rules of the engines."""
    name, _, group = user.partition(":")
    account = next((row for row in _table("/etc/passwd", 7) if (name or "0") in (row[0], row[2])), None)
    groups = _table("/etc/group", 4)
    gid = next((row[2] for row in groups if row[0] == group), group or (account[3] if account else "0"))
    uid = account[2] if account else {"root": "0", "": "0"}.get(name, name)
    if not (uid.isdecimal() and gid.isdecimal()):
        sys.exit(f"the image has no user {user}.")
    others = [int(row[2]) for row in groups if account and not group and account[0] in row[3].split(",")]
    return int(uid), int(gid), others, account[5] if account else "/"


def _table(path: str, columns: int) -> list[list[str]]:
    with contextlib.suppress(OSError), open(path, errors="replace") as file:
        return [row for row in (line.strip().split(":") for line in file) if len(row) == columns]
    return []


def _replace(target: str, original: str) -> None:
    """As a mount would. The target itself stays, since the engine may have mounted something on it."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.isfile(original):
        shutil.copy2(original, target)
        return
    os.makedirs(target, exist_ok=True)
    for entry in list(os.scandir(target)):
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path, ignore_errors=True)
        else:
            with contextlib.suppress(OSError):
                os.remove(entry.path)
    for name in os.listdir(original) if os.path.isdir(original) else ():
        if _is_read_only(f"{target}/{name}"):  # Another mount lies over it.
            continue
        if os.path.isdir(f"{target}/{name}"):  # A volume of the image's.
            _replace(f"{target}/{name}", f"{original}/{name}")
        else:
            shutil.move(f"{original}/{name}", f"{target}/{name}")


def _is_read_only(path: str) -> bool:
    return os.path.exists(path) and bool(os.statvfs(path).f_flag & os.ST_RDONLY)


def _give(path: str, uid: int, gid: int) -> None:
    os.chown(path, uid, gid)
    for folder, folders, names in os.walk(path) if uid or gid else ():
        for name in folders + names:
            with contextlib.suppress(OSError):  # A read-only mount.
                os.lchown(os.path.join(folder, name), uid, gid)
