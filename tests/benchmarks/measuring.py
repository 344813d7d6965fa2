"""What commands and running services cost."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from support.commands import clean_environment


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the largest process. Linux starts a child's count at the size of its parent."""

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU"


def run(folder, *command, env=None):
    """The CPU time includes that of every process that the command waited for."""
    with tempfile.TemporaryFile("w+") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=clean_environment(env), **streams)
        _, status, used = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        output.seek(0)
        assert process.returncode == 0, f"{command} ended with {process.returncode}:\n{output.read()[-3000:]}"
    return Cost(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def in_turn(costs):
    seconds, cpu_seconds, megabytes = zip(*costs, strict=True)
    return Cost(sum(seconds), sum(cpu_seconds), max(megabytes))


def median_pair(first, second, times):
    """The pair with the median ratio. Measured by turns, both meet the same machine."""
    pairs = [(first(), second()) for _ in range(times)]
    return sorted(pairs, key=lambda pair: pair[1].seconds / pair[0].seconds)[times // 2]


def cpu_seconds_of(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes_of(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
