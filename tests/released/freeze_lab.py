"""Stores the streams of a lab of this version, stopped in mid-work, for later versions to take over.

The streams name the lab's Python, so make the environment with the system's: `make freeze PYTHON=/usr/bin/python3`.
"""

import json
import os
import shutil
import signal
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from support.commands import Cli, wait_until
from support.conversations import EXAMPLES
from support.stack import running_stack

# A century, or NATS would drop the runs as the archive grows old.
KEEPING = {"GHOSTLAB_RETENTION_DAYS": "36500"}


def freeze(folder):
    with tempfile.TemporaryDirectory() as scratch:
        state, project = Path(scratch, "lab"), Path(scratch, "project")
        project.mkdir()
        pantry = (EXAMPLES / "conversations/pantry.py").read_text()
        hanging = pantry.replace("arguments):\n", "arguments):\n    sys.stdin.read()\n")
        with running_stack(state, env=KEEPING) as stack:
            cli = Cli(project, stack.env | {"PATH": "/usr/bin:/bin", "HOME": "/home/user", "API_KEY": "sk-0123456789"})

            def check(*words):
                """With no file or folder of its own, so that another machine can carry the run on."""
                return cli("check", "--detach", *words, cwd="/").stdout.strip()

            runs = {"finished": check("--env", "API_KEY", "--", "python3", "-c", pantry)}
            assert cli("watch", runs["finished"], "--output-dir", "report").returncode == 0
            events = cli("events", "--durable", "bot").stdout
            runs["running"] = check("--timeout", "3000", "--", "python3", "-c", hanging)
            wait_until(lambda: cli("events", "--run", runs["running"], "--type", "case_finished").stdout)
            os.kill(stack.pids["planner"], signal.SIGSTOP)
            runs["waiting"] = check("--", "python3", "-c", pantry)
            os.kill(stack.pids["planner"], signal.SIGKILL)
        folder.mkdir(parents=True)
        (folder / "runs.json").write_text(json.dumps(runs, indent=2) + "\n")
        (folder / "events.jsonl").write_text(events)
        shutil.copy(project / "report/results.json", folder)
        with tarfile.open(folder / "streams.tar.gz", "w:gz") as archive:
            archive.add(state / "nats", "nats")


if __name__ == "__main__":
    freeze(Path(__file__).parent / "labs" / version("ghostlab-platform"))
