"""Feeds each hidden case to the candidate's program, which sees only its own files and Python."""

import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

given = json.loads(Path(os.environ["GHOSTLAB_INPUT_ROOT"], "score-input.json").read_text())
cases = json.loads(Path(os.environ["GHOSTLAB_FIXTURES_ROOT"], "cases.json").read_text())
repo = given["repo_path"]
visible = ["/usr", "/lib", "/lib64", "/etc/ld.so.cache", sys.base_prefix, repo]
confined = [os.environ["GHOSTLAB_SECURE_EXEC"], *(word for path in visible for word in ("--read-only", path)), "--"]


def output_of(arguments, stdin):
    """It goes to a file of limited size, so that a candidate cannot crash the scorer by printing without end."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
    command = [*confined, os.path.realpath(sys.executable), "-S", *arguments]
    with tempfile.TemporaryFile() as output, contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run(command, cwd=repo, input=stdin.encode(), stdout=output, stderr=subprocess.DEVNULL, timeout=60)
        output.seek(0)
        return output.read().strip()
    return b""


right = sum(output_of(["total.py"], numbers) == total.encode() for numbers, total in cases.items())
report = {
    "schema_version": "retro-score-report-v1",
    "task_id": given["task_id"],
    "status": "scored",
    "components": [{"id": "cases", "value": right / len(cases), "evidence": [f"{right} of {len(cases)} cases"]}],
}
Path("score-report.json").write_text(json.dumps(report))
