"""A network namespace of the test's own, whose connections can be cut."""

import ctypes
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_CLONE_NEWNET = 0x40000000
_NAMESPACE = Path("/proc/thread-self/ns/net")
_SOCKET = re.compile(r":(\d+) +\S+:(\d+) +users:\(\(\S+?,pid=(\d+)")
_libc = ctypes.CDLL(None, use_errno=True)


class End(NamedTuple):
    """One end of a TCP connection."""

    port: int
    peer_port: int
    pid: int


class Network:
    def __init__(self):
        self._namespace = _NAMESPACE.readlink()
        self._run("ip", "link", "set", "lo", "up")

    def ends(self):
        listing = self._run("ss", "--tcp", "--numeric", "--processes", "--no-header", "state", "established")
        return [End(*map(int, found)) for found in _SOCKET.findall(listing)]

    def listening_ports(self):
        listing = self._run("ss", "--tcp", "--numeric", "--no-header", "state", "listening")
        return {int(port) for port in re.findall(r":(\d+) ", listing)}

    @contextmanager
    def cut(self, pids, other_pids, ports):
        """Drops each packet between the two groups in silence, and each new connection to the ports."""
        try:
            self._drop(f"--dport {port} --syn" for port in ports)
            ends = self.ends()
            others = {(end.peer_port, end.port) for end in ends if end.pid in other_pids}
            between = [end[:2] for end in ends if end.pid in pids and end[:2] in others]
            assert between, "no connection joins the two groups"
            self._drop(f"--sport {a} --dport {b}" for pair in between for a, b in (pair, pair[::-1]))
            yield
        finally:
            self._run("iptables", "--flush", "INPUT")

    def _drop(self, matches):
        rules = "".join(f"-A INPUT -p tcp {match} -j DROP\n" for match in matches)
        self._run("iptables-restore", "--noflush", input=f"*filter\n{rules}COMMIT\n")

    def _run(self, *command, input=None):
        assert _NAMESPACE.readlink() == self._namespace, "this thread is outside the test's network"
        return subprocess.run(command, input=input, stdout=subprocess.PIPE, text=True, check=True).stdout


@contextmanager
def own_network():
    """Moves this thread, and so all that it starts, into a new namespace. It goes when its last process does."""
    with _NAMESPACE.open("rb") as outer:
        _require(_libc.unshare(_CLONE_NEWNET))
        try:
            yield Network()
        finally:
            _require(_libc.setns(outer.fileno(), _CLONE_NEWNET))


def _require(status):
    if status:
        raise OSError(f"No network namespace: {os.strerror(ctypes.get_errno())}. It takes root, as in `make chaos`.")
