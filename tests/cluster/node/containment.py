"""Keeps the node in cgroups and namespaces of its own, so that it changes nothing on the machine."""

import contextlib
import os
import time
from pathlib import Path

from shell import run

CGROUPS = Path("/sys/fs/cgroup")
UNSHARE = [
    "unshare",
    "--net",
    "--mount",
    "--pid",
    "--ipc",
    "--uts",
    "--cgroup",
    "--fork",
    "--kill-child",
    "--mount-proc",
]

# The kubelet insists on these values. It reads them from files of ours, and the machine's own stay as they are.
KUBELET_SYSCTLS = {
    "kernel/keys/root_maxbytes": 25_000_000,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
}


def hierarchies():
    """The controllers, the mount point and this process's cgroup, for each cgroup v1 hierarchy."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers:
            mount_point = CGROUPS / controllers.removeprefix("name=")
            yield controllers, mount_point, mount_point / path.lstrip("/")


@contextlib.contextmanager
def own_cgroups():
    """Moves this process into new children of its cgroups, which the node will take for the roots."""
    if not (CGROUPS / "memory").is_dir():
        raise SystemExit("The throwaway cluster needs cgroup v1. Use your own: make test-cluster CLUSTER=kubeconfig")
    made = []
    try:
        for controllers, _, parent in list(hierarchies()):
            (cgroup := parent / f"ghostlab-node-{os.getpid()}").mkdir()
            made.append(cgroup)
            for name in ("cpuset.cpus", "cpuset.mems") if "cpuset" in controllers else ():
                (cgroup / name).write_text((parent / name).read_text())
            (cgroup / "cgroup.procs").write_text("0")
        yield
    finally:
        for cgroup in made:
            (cgroup.parent / "cgroup.procs").write_text("0")
            _remove(cgroup)


def replace_mounts(state):
    """For the new namespaces: the kubelet and containerd write to fixed places."""
    run("mount -t tmpfs tmpfs /run")
    for folder in ("var/lib", "var/log"):
        (state / folder).mkdir(parents=True)
        run("mount --bind", state / folder, f"/{folder}")
    inherited = list(hierarchies())
    run("umount --recursive --lazy /sys")
    run("mount -t sysfs sysfs /sys")
    run("mount -o remount,bind,ro /sys")
    run("mount -t tmpfs tmpfs", CGROUPS)
    for controllers, mount_point, _ in inherited:
        mount_point.mkdir()
        run("mount -t cgroup cgroup", mount_point, "-o", controllers.replace("name=", "none,name="))
    for folder in ("/proc/sys", "/proc/sys/net"):
        run("mount --bind", folder, folder)
    run("mount -o remount,bind,ro /proc/sys")
    for name, value in KUBELET_SYSCTLS.items():
        cover(state, f"/proc/sys/{name}", f"{value}\n")
    run("mount --make-rshared /")


def cover(state, path, text):
    (file := state / Path(path).name).write_text(text)
    run("mount --bind", file, path)


def _remove(cgroup):
    deadline = time.monotonic() + 120
    while cgroup.exists():
        try:
            for folder, _, _ in os.walk(cgroup, topdown=False):
                Path(folder).rmdir()
        except OSError:  # Its last processes are still dying.
            if time.monotonic() > deadline:
                raise
            time.sleep(0.3)
