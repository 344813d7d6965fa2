"""Stores the streams of a lab of this version, stopped in mid-work, for later versions to take over: `make freeze`."""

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
        shutil.copy(EXAMPLES / "conversations/pantry.py", project)
        hanging = (project / "pantry.py").read_text().replace("arguments):\n", "arguments):\n    sys.stdin.read()\n")
        (project / "hanging.py").write_text(hanging)
        with running_stack(state, env=KEEPING) as stack:
            cli = Cli(project, stack.env | {"PATH": "/usr/bin:/bin", "HOME": str(project), "API_KEY": "sk-0123456789"})

            def check(*words):
                return cli("check", "--detach", "--env", "API_KEY", *words).stdout.strip()

            runs = {"finished": check("--", "python3", "pantry.py")}
            assert cli("watch", runs["finished"], "--output-dir", "report").returncode == 0
            events = cli("events", "--durable", "bot").stdout
            runs["running"] = check("--timeout", "3000", "--", "python3", "hanging.py")
            wait_until(lambda: cli("events", "--run", runs["running"], "--type", "case_finished").stdout)
            os.kill(stack.pids["planner"], signal.SIGSTOP)
            runs["waiting"] = check("--", "python3", "pantry.py")
            os.kill(stack.pids["planner"], signal.SIGKILL)
        folder.mkdir(parents=True)
        (folder / "runs.json").write_text(json.dumps(runs, indent=2) + "\n")
        (folder / "events.jsonl").write_text(events)
        shutil.copy(project / "report/results.json", folder)
        with tarfile.open(folder / "streams.tar.gz", "w:gz") as archive:
            archive.add(state / "nats", "nats")


if __name__ == "__main__":
    freeze(Path(__file__).parent / "labs" / version("ghostlab-platform"))
