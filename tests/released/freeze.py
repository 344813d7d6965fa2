"""Stores what this version writes, for later versions to open. Run it once for each release: `make freeze`."""

import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from ghostlab_formats.jobs.setup import Fingerprint
from support.commands import Cli
from support.conversations import EXAMPLES, write

# Pages are drawn anew from the rest, and logs name this machine's files.
LEFT_OUT = ("*.html", "*.md", "*.log", "__pycache__", ".ghostlab")

ASKING = {"calls": [{"tool": "stock_get", "arguments": {"item": "rice"}}], "reply": "You have {result}."}
JOB = """\
id: pantry
workspace: workspace
target:
  transport: stdio
  connection: {command: python3, args: [pantry.py]}
hosts:
  - {id: direct-mcp, kind: direct-mcp}
  - {id: scripted, kind: script, config_ref: scripted.json}
agent:
  tests:
    - {id: rice, goal: "How much rice is left?", expected_outcome: {must_include: [2 kg]}}
    - {id: flour, goal: "How much flour is left?", expected_outcome: {must_include: [5 kg]}}
test:
  suites: [smoke, semantic]
review:
  gates: {min_pass_rate: 0.9}
"""


def run(folder, *commands):
    for command in commands:
        if (done := Cli(folder)(*command.split())).returncode:
            sys.exit(done.stdout + done.stderr)


def freeze(folder):
    with tempfile.TemporaryDirectory() as scratch:
        job = Path(scratch, "job")
        shutil.copytree(EXAMPLES / "conversations/dataset", job / "dataset")
        shutil.copy(EXAMPLES / "conversations/pantry.py", job)
        write(job / "scripted.json", {"kind": "script", "turns": [ASKING]})
        (job / "job.yaml").write_text(JOB)
        run(job, "discover --sample safe", "plan", "test", "run-dataset --job job.yaml --dataset dataset")
        wrapper = shutil.copytree(EXAMPLES / "upstream", job / "wrapper")
        run(wrapper, "check --spec local.yaml --record ferries.har --output-dir checked")
        cafe = shutil.copytree(EXAMPLES / "regression", job / "cafe")
        players = "--aut-runner waiter.json --user-runner guest.json"
        run(cafe, f"run --job ghostlab.yaml --scenario round.json {players} --output-dir runs", "pin runs")
        shutil.copytree(job, folder, ignore=shutil.ignore_patterns(*LEFT_OUT))
    kernel = Fingerprint.of_this_machine().platform
    for path in (path for path in folder.rglob("*") if path.suffix in (".json", ".jsonl", ".yaml")):
        path.write_text(path.read_text().replace(scratch, "/project").replace(kernel, "Linux"))


if __name__ == "__main__":
    freeze(Path(__file__).with_name(version("ghostlab-platform")))
