"""Runs Python's `-m` or `-c` with the name of macOS, and without the calls that only Linux has. The kernel stays."""

import os
import platform
import runpy
import sys
import sysconfig
import urllib.request  # noqa: F401  On macOS it would load a module that this Python lacks.

PRETEND = """
import ctypes, os, socket, sys
sys.platform = "darwin"
for name in "sched_getaffinity sched_setaffinity waitid pidfd_open memfd_create pipe2 O_PATH".split():
    delattr(os, name)
del socket.SO_PEERCRED
"""

sysconfig.get_config_vars()
exec(PRETEND)
platform.system = lambda: "Darwin"
os.environ["NO_PROXY"] = "*"

from ghostlab_sandbox_broker.backends import child  # noqa: E402

real_command = child.supervisor_command
child.supervisor_command = lambda *given: [*real_command(*given)[:-1], PRETEND + real_command(*given)[-1]]

_, flag, code, *sys.argv[1:] = sys.argv
runpy.run_module(code, run_name="__main__") if flag == "-m" else exec(code)
