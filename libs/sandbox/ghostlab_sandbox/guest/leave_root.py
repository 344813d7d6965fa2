"""Runs outside the sandbox, when the broker is root: becomes an ordinary user, who then runs bwrap.

Started by root, bwrap could neither limit processes nor nest. The ordinary user cannot reach root's files (a Python
under /root, say), so each is first mounted, for this process alone, where that user can, and as if it were theirs.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys

from . import kernel

_STAGE = "/dev/shm"
_USER = 65532


def main() -> None:
    """Takes the positions in the command of the paths to mount, and the command."""
    positions, *command = sys.argv[1:]
    os.execve(before_running(command, [int(position) for position in positions.split(",")]), command, {})


def before_running(command: list[str], positions: list[int]) -> int:
    """Rewrites the paths at these positions. Returns a descriptor of the program, which may be out of reach too."""
    program = os.open(command[0], os.O_PATH)
    if os.geteuid() == 0:
        _become(_USER, command, positions)
    return program


def prepare_for_forks() -> None:
    """Most of the files are root's own, and each fork would need a further one to map them."""
    if os.geteuid() == 0:
        with contextlib.suppress(OSError):
            _mapping((0, 0), _USER)


def _become(user: int, command: list[str], positions: list[int]) -> None:
    try:
        _stage(command, positions, user)
    except OSError as error:
        sys.exit(f"root may not mount here ({error}). Run as an ordinary user, or give the container CAP_SYS_ADMIN.")
    try:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    except OSError:
        sys.exit(f"root cannot become user {user} in this user namespace. Run as an ordinary user.")


def _stage(command: list[str], positions: list[int], user: int) -> None:
    os.umask(0o022)
    kernel.own_mounts()
    trees = {position: kernel.detached_copy(command[position]) for position in positions}
    found = {position: os.stat(command[position]) for position in positions}
    kernel.mount("tmpfs", _STAGE, "mode=755")
    for position, tree in trees.items():
        owner = found[position].st_uid, found[position].st_gid
        if command[position - 1] == "--bind":  # Mapped, it would let the sandbox make files that root owns.
            os.chown(f"/proc/self/fd/{tree}", user, user)
        else:
            with contextlib.suppress(OSError):  # Not every file system can. Then only what all may read is readable.
                kernel.map_owners(tree, _mapping(owner, user))
        place = command[position] = f"{_STAGE}/{position}"
        (os.mkdir if os.path.isdir(f"/proc/self/fd/{tree}") else os.mknod)(place)
        kernel.attach(tree, place)


@functools.cache
def _mapping(owner: tuple[int, int], user: int) -> int:
    """A descriptor of a user namespace in which the owner is the user."""
    (unshared, tell_unshared), (finished, tell_finished) = os.pipe(), os.pipe()
    holder = os.fork()
    if holder == 0:
        try:
            os.close(tell_finished)
            kernel.own_users()
            os.close(tell_unshared)
            os.read(finished, 1)
        finally:
            os._exit(0)
    try:
        os.close(tell_unshared)
        os.read(unshared, 1)
        for name, number in (("uid_map", owner[0]), ("gid_map", owner[1])):
            with open(f"/proc/{holder}/{name}", "w") as file:
                file.write(f"{number} {user} 1")
        return os.open(f"/proc/{holder}/ns/user", os.O_RDONLY)
    finally:
        os.close(tell_finished)
        os.waitpid(holder, 0)
