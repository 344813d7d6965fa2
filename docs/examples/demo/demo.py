"""Evaluates mcp-server-time on a lab of separate processes, with the commands that a user would type."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

GHOSTLAB = [sys.executable, "-m", "ghostlab_cli"]
TRACED_CASE = "semantic-agent-time-in-tokyo"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=Path, required=True, help="the mcp-server-time program")
    parser.add_argument("--model", help="openai:NAME or anthropic:NAME")
    parser.add_argument("--folder", type=Path, default=Path(".ghostlab/demo"), help="where the job and its runs go")
    options = parser.parse_args()
    job: Path = options.folder
    shutil.copytree(Path(__file__).parent, job, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.py"))
    players = ["direct-mcp,live", "--model", options.model] if options.model else ["direct-mcp,scripted", "--no-judge"]

    with running_lab(job / "lab") as lab:
        env = os.environ | lab | {"TIME_SERVER": str(options.server.absolute())}
        for step in (["discover"], ["plan", "--no-generate"], ["test", "--hosts", *players]):
            if status := ghostlab([*step, "--job", str(job)], env):
                return status
        ghostlab(["trace", str(max(job.glob("workspace/test/*"))), TRACED_CASE], env)
        status = ghostlab(["review", "--job", str(job), "--strict"], env)
    if not options.model:
        print(
            "\nNo model is configured, so the conversations were scripted. For live ones: make demo MODEL=openai:NAME"
        )
    return status


def ghostlab(arguments: list[str], env: dict[str, str]) -> int:
    print(f"\n$ ghostlab {shlex.join(arguments)}", flush=True)
    return subprocess.run([*GHOSTLAB, *arguments], env=env, check=False).returncode


@contextmanager
def running_lab(state: Path) -> Iterator[dict[str, str]]:
    """Yields the variables that lead to the lab."""
    arguments = ["up", "--state-dir", str(state), "--port", "0"]
    print(f"$ ghostlab {shlex.join(arguments)}", flush=True)
    (state / "env").unlink(missing_ok=True)
    with subprocess.Popen([*GHOSTLAB, *arguments], stdout=subprocess.DEVNULL) as up:
        try:
            while not (state / "env").exists():
                if up.poll() is not None:
                    sys.exit(up.returncode)
                time.sleep(0.1)
            print("NATS and eight services are running.")
            yield dict(line.split("=", 1) for line in (state / "env").read_text().splitlines())
        finally:
            up.terminate()


if __name__ == "__main__":
    sys.exit(main())
