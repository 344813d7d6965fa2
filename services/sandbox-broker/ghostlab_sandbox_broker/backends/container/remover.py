"""Removes a lease's containers and volumes. It is a program of its own, so that it outlives a broker that is killed.

    remover.py ENGINE LABEL              once its stdin ends
    remover.py ENGINE LABEL COMMAND...   at once, and then runs the command

ENGINE is a JSON list of words. LABEL is `KEY=LEASE`, and the names of the volumes start with `LEASE-`.
"""

import json
import subprocess
import sys
import time

SETTLED = b"."
"""From a broker that has no container in the making."""

_PAUSES_AFTER_A_KILL = (1, 3, 10)
_PATIENCE_SECONDS = 60


def remove(engine: list[str], label: str) -> bool:
    """Asks until none is listed, since `rm` does not wait for a removal that the engine has begun by itself."""

    def run(*words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*engine, *words], input="", capture_output=True, text=True, check=False)

    deadline = time.monotonic() + _PATIENCE_SECONDS
    while names := (listing := run("ps", "--all", "--quiet", "--filter", f"label={label}")).stdout.split():
        if time.monotonic() > deadline:
            return False
        run("kill", *names)  # Podman's `rm` would first wait ten seconds for each to stop.
        run("rm", "--force", "--volumes", *names)
    prefix = f"{label.partition('=')[2]}-"
    volumes = run("volume", "ls", "--quiet", "--filter", f"name={prefix}").stdout.split()
    if ours := [volume for volume in volumes if volume.startswith(prefix)]:
        run("volume", "rm", "--force", *ours)
    return listing.returncode == 0


def main(engine: list[str], label: str, command: list[str]) -> int:
    if command:
        remove(engine, label)
        return subprocess.call(command)
    for pause in () if sys.stdin.buffer.read() == SETTLED else _PAUSES_AFTER_A_KILL:
        remove(engine, label)
        time.sleep(pause)
    return 0 if remove(engine, label) else 1


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1]), sys.argv[2], sys.argv[3:]))
