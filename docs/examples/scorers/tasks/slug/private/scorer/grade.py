"""Runs hidden pytest tests. Each test function is a component, worth the share of its cases that pass.

pytest never looks into the candidate's folder, so a conftest.py there means nothing. The candidate's code runs in
another process, which sees neither the tests nor the report, and is believed in nothing but the value that it returns.
"""

import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

given = json.loads(Path(os.environ["GHOSTLAB_INPUT_ROOT"], "score-input.json").read_text())
fixtures, repo = os.environ["GHOSTLAB_FIXTURES_ROOT"], given["repo_path"]
visible = ["/usr", "/lib", "/lib64", "/etc/ld.so.cache", sys.base_prefix, repo]
confined = [os.environ["GHOSTLAB_SECURE_EXEC"], *(word for path in visible for word in ("--read-only", path)), "--"]
CALL = "import json, sys, slug; print(json.dumps(slug.slugify(json.load(sys.stdin))))"


def output_of(arguments, stdin):
    """It goes to a file of limited size, so that a candidate cannot crash the scorer by printing without end."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
    command = [*confined, os.path.realpath(sys.executable), "-S", *arguments]
    with tempfile.TemporaryFile() as output, contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run(command, cwd=repo, input=stdin.encode(), stdout=output, stderr=subprocess.DEVNULL, timeout=60)
        output.seek(0)
        return output.read().strip()
    return b""


class Grader:
    def __init__(self):
        self.passes = defaultdict(list)

    @pytest.fixture
    def slugify(self):
        return lambda title: json.loads(output_of(["-c", CALL], json.dumps(title)))

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or report.failed:
            self.passes[report.head_line.partition("[")[0]].append(report.passed)


grader = Grader()
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
options = ["-q", "--noconftest", "-p", "no:cacheprovider", "-c", os.devnull, "--rootdir", fixtures]
if pytest.main([*options, f"{fixtures}/hidden_tests.py"], plugins=[grader]) > pytest.ExitCode.TESTS_FAILED:
    sys.exit("pytest could not run the hidden tests.")

report = {
    "schema_version": "retro-score-report-v1",
    "task_id": given["task_id"],
    "status": "scored",
    "components": [
        {"id": name, "value": sum(passes) / len(passes), "evidence": [f"{sum(passes)} of {len(passes)} cases"]}
        for name, passes in grader.passes.items()
    ],
}
Path("score-report.json").write_text(json.dumps(report))
