"""Running the node's programs."""

import shlex
import subprocess
import time


def run(command, *arguments, **options):
    done = subprocess.run([*shlex.split(command), *map(str, arguments)], capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return done.stdout


def eventually(command, *arguments, accept=lambda output: True):
    deadline = time.monotonic() + 300
    while True:
        try:
            if accept(output := run(command, *arguments)):
                return
            raise RuntimeError(f"{command} still prints {output[:200]!r}")
        except RuntimeError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.3)
