"""A real PostgreSQL server of the tests' own, on a Unix socket."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.commands import wait_until


@contextmanager
def running_postgres():
    """Yields the folder of its socket. Its user `lab` needs no password."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    assert programs, "PostgreSQL is not installed. Run `make tools`."
    programs = Path(programs).resolve().parent
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        subprocess.run(
            [programs / "initdb", "-D", "data", "-U", "lab", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"],
            check=True,
            **options,
        )
        serve = [programs / "postgres", "-D", "data", "-k", folder, "-h", "", "-F"]
        with subprocess.Popen(serve, stderr=subprocess.DEVNULL, **options) as server:
            try:
                wait_until(lambda: subprocess.run([programs / "pg_isready", "-q", "-h", folder]).returncode == 0)
                yield folder
            finally:
                server.send_signal(signal.SIGINT)
