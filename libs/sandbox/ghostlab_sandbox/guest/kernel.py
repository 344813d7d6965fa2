"""The Linux calls with which a process gives up rights: prctl, Landlock and seccomp. And those that mount."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import struct
import sys
from collections.abc import Iterable, Iterator

if sys.platform == "linux":
    _libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 4, 22, 36, 38
_PR_CAPBSET_DROP = 24

_CLONE_NEWNS, _CLONE_NEWUSER, _CLONE_NEWPID, _CLONE_NEWNET = 0x20000, 0x10000000, 0x20000000, 0x40000000
ONLY_DATA = 2 | 4 | 8  # A mount with nosuid, nodev and noexec.
_MS_RECURSIVELY_SLAVE, _MS_RECURSIVELY_BOUND = 0x4000 | 0x80000, 0x4000 | 0x1000
_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442
_AT_CWD, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x1000, 0x8000
_TREE_CLONE, _MOVE_FROM_DESCRIPTOR, _ATTRIBUTE_IDMAP = 1, 4, 0x100000
_CAPABILITIES_VERSION = 0x20080522
_PR_SET_KEEPCAPS, _CAP_DAC_OVERRIDE = 8, 1 << 1

_LANDLOCK_CREATE_RULESET, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT_SELF = 444, 445, 446
_RULE_PATH, _RULE_PORT = 1, 2
_FS_READ = 0b1101  # Execute, read a file, read a folder.
_FS_ALL = (1 << 15) - 1  # Every right of ABI 3.
_FS_OF_FILES = 0b111 | 1 << 14  # Execute, write, read and truncate: the rights that apply to what is not a folder.
_TCP_BIND, _TCP_CONNECT = 1, 2
_SCOPE_SOCKETS_AND_SIGNALS = 0b11
FILES_ABI, TCP_ABI, SIGNALS_ABI = 3, 4, 6

_LOAD, _AND, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | 1  # EPERM
_ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
_SYSCALLS = {
    "socket": (41, 198),
    "io_uring_setup": (425, 425),
    "sched_setaffinity": (203, 122),
    "prlimit64": (302, 261),
    "kill": (62, 129),
    "tkill": (200, 130),
    "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "pidfd_send_signal": (424, 424),
}


def become_guardian() -> None:
    """Adopts this process's orphans, and hides its memory and descriptors from other processes of its user."""
    if sys.platform == "linux":
        _call(_libc.prctl, _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        _call(_libc.prctl, _PR_SET_DUMPABLE, 0, 0, 0, 0)


def on_parents_death(number: int) -> None:
    _call(_libc.prctl, _PR_SET_PDEATHSIG, number, 0, 0, 0)


def kill_descendants() -> None:
    """For a guardian: each child that dies leaves its own children to this process, so go on until there are none."""
    while children := _children():
        for pid in children:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def own_users() -> None:
    _call(_libc.unshare, _CLONE_NEWUSER)


def own_network() -> None:
    _call(_libc.unshare, _CLONE_NEWNET)


def own_processes() -> None:
    """The next child is the first process of a new namespace."""
    _call(_libc.unshare, _CLONE_NEWPID)


def join(namespace: int) -> None:
    _call(_libc.setns, namespace, 0)


def own_mounts() -> None:
    """From now on, no other process sees what this one mounts."""
    _call(_libc.unshare, _CLONE_NEWNS)
    _call(_libc.mount, 0, b"/", 0, _MS_RECURSIVELY_SLAVE, 0)


def mount(kind: str, place: str, options: str, flags: int = 0) -> None:
    _call(_libc.mount, kind.encode(), os.fsencode(place), kind.encode(), flags, os.fsencode(options))


def bind(source: str, place: str) -> None:
    _call(_libc.mount, os.fsencode(source), os.fsencode(place), 0, _MS_RECURSIVELY_BOUND, 0)


def detached_copy(path: str) -> int:
    return _call(_libc.syscall, _OPEN_TREE, _AT_CWD, os.fsencode(path), _TREE_CLONE | _AT_RECURSIVE | os.O_CLOEXEC)


def map_owners(tree: int, user_namespace: int) -> None:
    change = struct.pack("=QQQQ", _ATTRIBUTE_IDMAP, 0, 0, user_namespace)
    _call(_libc.syscall, _MOUNT_SETATTR, tree, b"", _AT_EMPTY_PATH | _AT_RECURSIVE, change, len(change))


def attach(tree: int, place: str) -> None:
    _call(_libc.syscall, _MOVE_MOUNT, tree, b"", _AT_CWD, os.fsencode(place), _MOVE_FROM_DESCRIPTOR)


def limit_capabilities(kept: int) -> None:
    """For a process that has them all. `kept` is a mask. No program that it starts can gain any."""
    with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
        for capability in range(int(last.read()) + 1):
            _call(_libc.prctl, _PR_CAPBSET_DROP, capability, 0, 0, 0)
    _call(_libc.prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    drop_capabilities(but=kept)


def drop_capabilities(but: int = 0) -> None:
    _call(_libc.capset, struct.pack("=Ii", _CAPABILITIES_VERSION, 0), struct.pack("=II16x", but, but))


def become_user_who_may_write_anywhere(uid: int) -> None:
    """The programs that it starts have only the user's own rights."""
    _call(_libc.prctl, _PR_SET_KEEPCAPS, 1, 0, 0, 0)
    os.setuid(uid)
    drop_capabilities(but=_CAP_DAC_OVERRIDE)


def landlock_abi() -> int:
    return max(0, int(_libc.syscall(_LANDLOCK_CREATE_RULESET, None, 0, 1))) if sys.platform == "linux" else 0


def allow_only_files(read_only: Iterable[str], read_write: Iterable[str]) -> None:
    ruleset = _ruleset(files=_FS_ALL)
    for rights, paths in ((_FS_READ, read_only), (_FS_ALL, read_write)):
        for path in paths:
            granted = rights if os.path.isdir(path) else rights & _FS_OF_FILES
            descriptor = os.open(path, os.O_PATH)
            _call(_libc.syscall, _LANDLOCK_ADD_RULE, ruleset, _RULE_PATH, struct.pack("=Qi", granted, descriptor), 0)
            os.close(descriptor)
    _restrict(ruleset)


def allow_only_tcp_ports(ports: list[int]) -> None:
    """Leaves Unix sockets, and TCP connections to these ports."""
    if ports or landlock_abi() >= TCP_ABI:
        ruleset = _ruleset(tcp=_TCP_BIND | _TCP_CONNECT)
        for port in ports:
            _call(_libc.syscall, _LANDLOCK_ADD_RULE, ruleset, _RULE_PORT, struct.pack("=QQ", _TCP_CONNECT, port), 0)
        _restrict(ruleset)
    unix, netlink, stream = {0: 1}, {0: 16}, {0: 2, 1: 1}
    tcp = [{**stream, 2: protocol} for protocol in (0, 6)] if ports else []
    refuse_calls({"socket": [unix, netlink, *tcp], "io_uring_setup": []})


def can_refuse_calls() -> bool:
    return os.uname().machine in _ARCHITECTURES


def refuse_calls(exceptions: dict[str, list[dict[int, int]]]) -> None:
    """Refuses each named system call, unless its arguments (by position) match one of its exceptions."""
    architecture, column = _ARCHITECTURES[os.uname().machine]
    refuse, allow = (_RETURN, 0, 0, _REFUSE), (_RETURN, 0, 0, _ALLOW)
    program = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 1, 0, architecture), refuse]
    program += [(_LOAD, 0, 0, 0), (_JUMP_IF_AT_LEAST, 0, 1, 0x40000000), refuse]  # The x32 numbering of calls.
    for name, allowed in exceptions.items():
        body = [step for arguments in allowed for step in _allow_if(name, arguments)] + [refuse]
        program += [(_JUMP_IF_EQUAL, 0, len(body), _SYSCALLS[name][column]), *body]
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in [*program, allow]))
    _call(_libc.prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call(_libc.prctl, _PR_SET_SECCOMP, 2, struct.pack("HP", len(program) + 1, ctypes.addressof(code)), 0, 0)


def _allow_if(name: str, arguments: dict[int, int]) -> list[tuple[int, int, int, int]]:
    steps = [(_RETURN, 0, 0, _ALLOW)]
    for position, value in arguments.items():
        mask = 0xF if (name, position) == ("socket", 1) else 0xFFFFFFFF  # A socket's type shares a word with flags.
        steps[:0] = [(_LOAD, 0, 0, 16 + 8 * position), (_AND, 0, 0, mask), (_JUMP_IF_EQUAL, 0, len(steps), value)]
    return steps


def _ruleset(files: int = 0, tcp: int = 0) -> int:
    scopes = _SCOPE_SOCKETS_AND_SIGNALS if landlock_abi() >= SIGNALS_ABI else 0
    return _call(_libc.syscall, _LANDLOCK_CREATE_RULESET, struct.pack("=QQQ", files, tcp, scopes), 24, 0)


def _restrict(ruleset: int) -> None:
    _call(_libc.prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call(_libc.syscall, _LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def members_of(group: int) -> list[int]:
    return [pid for pid, _, its_group in _processes() if its_group == group]


def _children() -> list[int]:
    try:  # Asking is quick, and reading the whole of /proc is not.
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (ChildProcessError, AttributeError):  # Python on macOS has no waitid.
        return []
    return [pid for pid, parent, _ in _processes() if parent == os.getpid()]


def _processes() -> Iterator[tuple[int, int, int]]:
    """The number, the parent and the group of each."""
    for name in os.listdir("/proc") if sys.platform == "linux" else []:
        if name.isdigit():
            with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as status:
                _, parent, group = status.read().rpartition(b")")[2].split()[:3]
                yield int(name), int(parent), int(group)


def _call(function: ctypes._NamedFuncPointer, *arguments: int | bytes) -> int:
    result: int = function(*(ctypes.c_long(value) if isinstance(value, int) else value for value in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
