"""A dataset run on a real server whose pace the test sets: the model answers only the cases that were let through."""

import json
import re
import subprocess
import threading
import uuid
from collections import Counter
from contextlib import contextmanager

from ghostlab_models.scripted import ScriptedEndpoint, follow_directives
from support.commands import Cli, processes_with, wait_until
from support.conversations import GET_RICE, SILENT, directive, scenario, target, write, write_dataset

_OUTCOME_LINE = re.compile(r"^  (?:pass|FAIL|ERROR|skip|LAB) +case-(\d+)", re.MULTILINE)


class PacedRun:
    def __init__(self, folder, cases):
        self.folder = folder
        self.cases = cases
        self.marker = f"paced-{uuid.uuid4().hex}"
        self.asked = Counter()
        self.on_ask = lambda number: None
        self._allowed = 0
        self._gate = threading.Condition()

    def allow(self, count):
        with self._gate:
            self._allowed = count
            self._gate.notify_all()

    def script(self, request):
        number = int(re.search(r"number (\d+)", request.prompt)[1])
        self.asked[number] += 1
        self.on_ask(number)
        with self._gate:
            self._gate.wait_for(lambda: number < self._allowed)
        return follow_directives(request)

    def arguments(self, concurrency):
        expected = {"must_include": ["2 kg"], "expected_tool_args": [GET_RICE]}
        stories = [
            scenario(f"I am number {number}. {directive(GET_RICE)}", id=f"case-{number}", expected_outcome=expected)
            for number in range(self.cases)
        ]
        # The server ignores its argument, which marks the processes of this run.
        server = target([*target()["connection"]["command"], self.marker])
        return [
            *("run-dataset", "--dataset", write_dataset(self.folder / "dataset", stories)),
            *("--target", write(self.folder / "target.json", server)),
            *("--aut-runner", write(self.folder / "aut.json", {"kind": "builtin", "model": "openai:gpt-4o-mini"})),
            *("--user-runner", write(self.folder / "user.json", SILENT)),
            *("--output-dir", self.folder / "runs", "--concurrency", concurrency),
        ]

    @property
    def output(self):
        return (self.folder / "client.log").read_text()

    @property
    def finished(self):
        return [int(number) for number in _OUTCOME_LINE.findall(self.output)]

    @property
    def results(self):
        (path,) = self.folder.glob("runs/*-summary/results.json")
        return [row["result"] for row in json.loads(path.read_text())["results"]]

    def wait_until_finished(self, count, seconds=200):
        wait_until(lambda: len(self.finished) >= count or self.client.poll() is not None, seconds)
        assert len(self.finished) >= count, self.output[-3000:]

    def servers_left(self):
        return processes_with(self.marker)


@contextmanager
def paced_run(folder, env, cases, concurrency=4, flags=("--strict",)):
    run = PacedRun(folder, cases)
    folder.mkdir(exist_ok=True)
    with ScriptedEndpoint(run.script) as model, (folder / "client.log").open("w") as log:
        run.cli = Cli(folder, (env or {}) | model.env)
        run.client = run.cli.start(*run.arguments(concurrency), *flags, stdout=log, stderr=subprocess.STDOUT)
        try:
            yield run
        finally:
            run.allow(cases)
            run.client.kill()
            run.client.wait()
