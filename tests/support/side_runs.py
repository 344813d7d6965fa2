"""A benchmark and a `check` whose right outcomes are known, to be in flight when a fault strikes."""

import os
import secrets
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from support.commands import Cli, processes_with
from support.programs import ROOT
from support.scorers import HYBRID, read, write_agent, write_task

TRACKER = [sys.executable, ROOT / "tests/servers/tracker.py", "only=create_issue,get_issue,update_issue"]
SCORER = """
answer = open(given["repo_path"] + "/answer").read().strip()
if answer == "right":
    subprocess.run(["sleep", "{seconds}"])
report({{"id": "tests", "value": int(answer == "right")}})
"""


class SideRun:
    def __init__(self, folder, env, *arguments):
        self.folder = folder
        with (folder / "client.log").open("w") as log:
            self.client = Cli(folder, env).start(*arguments, stdout=log, stderr=subprocess.STDOUT)

    @property
    def output(self):
        return (self.folder / "client.log").read_text()

    def close(self):
        self.client.kill()
        self.client.wait()


class Check(SideRun):
    """Of a server with state, whose update resets the fields that it was not given."""

    def __init__(self, folder, env, marker):
        folder.mkdir(parents=True)
        super().__init__(folder, env, "check", "--output-dir", "out", "--", *TRACKER, "resets_fields", marker)

    @property
    def outcome(self):
        assert self.client.returncode == 1 and "Verdict: needs-work" in self.output, self.output
        (path,) = self.folder.glob("out/*/results.json")
        return sorted(
            (row["case"], row["status"], row.get("owner"), [each["kind"] for each in row.get("findings", [])])
            for row in read(path)["results"]
        )


class Benchmark(SideRun):
    """Until `release`, one attempt waits in its hidden scorer's sandbox, and the other for the judge's model."""

    def __init__(self, folder, env, judge):
        self._asked, self._released = threading.Event(), threading.Event()
        self._seconds = f"600.{secrets.randbelow(10**9)}"
        judge.script = self._answer
        write_task(folder / "tasks/t", SCORER.format(seconds=self._seconds), **HYBRID)
        agents = [f"--agent={write_agent(folder, f'echo {name} >answer', name)}" for name in ("right", "wrong")]
        super().__init__(folder, env | judge.env, "benchmark", "--tasks", "tasks", *agents, "--output-dir", "out")

    @property
    def is_held(self):
        assert self.client.poll() is None, self.output
        return self._asked.is_set() and bool(processes_with(self._seconds))

    def release(self):
        """To be repeated, since a scorer that runs again waits again."""
        self._released.set()
        for pid in processes_with(self._seconds):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)

    @property
    def outcome(self):
        assert self.client.returncode == 0, self.output
        agents = read(self.folder / "out/benchmark-scorecard.json")["agents"]
        return {name: (agent["benchmark_score"], agent["errors"]) for name, agent in agents.items()}

    def close(self):
        self.release()
        super().close()

    def _answer(self, _):
        self._asked.set()
        self._released.wait()
        return {"style": {"value": 0.5}}
