"""One server process that stays up while a program calls its tools."""

import asyncio
import json
import queue
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

from ghostlab._internal.jobs.access import AccessFlags, access_to
from ghostlab._internal.lab.lifecycle import attend
from ghostlab._internal.lab.operation import Background, ShortTracebacks, checked_options
from ghostlab._internal.lab.session import open_lab
from ghostlab.frontend import printable
from ghostlab.jobs.job import Job
from ghostlab.jobs.typed_target import Command, TypedTarget
from ghostlab.options import AnyPath, JobOptions, Names, Options
from ghostlab.servers.checking import job_to_check
from ghostlab_formats.checks.findings import BaselineEntry, Finding, apply_baseline
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.jobs import steps
from ghostlab_formats.targets.tool_result import ANSWER_FILE, NEXT_CALL, ToolResult
from ghostlab_wire.v1.discovery import CallToolsRequest


class ServerFaultError(AssertionError):
    """A reply showed an error of the server's, such as a crash, a leaked traceback or a broken schema."""

    def __init__(self, findings: list[Finding]) -> None:
        lines = (f"{each.kind} in {each.place}: {each.message}\n  Fix: {each.fix}" for each in findings)
        super().__init__(printable("\n".join(lines)))
        self.findings = findings


class RunningServer:
    """The lab asks for each call, and answers with a file before it asks for the next."""

    def __init__(self, job: Job, accept: Iterable[str], options: Options) -> None:
        own = [BaselineEntry(kind=kind, reason="The test accepts it.") for kind in accept]
        self._baseline = [*job.spec.review.baseline, *own]
        self._calls: asyncio.Queue[str | None] = asyncio.Queue()
        self._answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._one_at_a_time = threading.Lock()
        self._run = Background(self._serve(job, options))
        self._next_answer()

    def call(self, tool: str, arguments: JsonObject | None = None, /, **named: Any) -> ToolResult:
        """Raises ServerFaultError for a reply with a finding of severity error. A polite refusal is a result."""
        __tracebackhide__ = True
        step = steps.Step(tool=tool, arguments=(arguments or {}) | named, expect="answer").to_data()
        with self._one_at_a_time, ShortTracebacks():
            self._send(json.dumps(step))
            result = ToolResult.model_validate(json.loads(self._next_answer()))
        result.findings = apply_baseline(result.findings, self._baseline)
        if errors := [finding for finding in result.findings if finding.blocks]:
            raise ServerFaultError(errors)
        return result

    def close(self) -> None:
        if not self._run.task.done():
            self._send(None)
            with ShortTracebacks():
                self._run.result()

    def _send(self, step: str | None) -> None:
        if self._run.task.done():
            raise UsageError("This server has stopped. Start another.")
        self._run.loop.call_soon_threadsafe(self._calls.put_nowait, step)

    def _next_answer(self) -> bytes:
        try:
            answer = self._answers.get()
        except BaseException:  # Ctrl-C, or a test's time limit.
            self._run.cancel()
            raise
        if answer is None:
            self._run.result()
            raise HarnessError("The lab stopped the server.")
        return answer

    async def _serve(self, job: Job, options: Options) -> None:
        async def next_call() -> str | None:
            answer = Path(folder, ANSWER_FILE)
            self._answers.put(answer.read_bytes() if answer.exists() else b"")
            return await self._calls.get()

        try:
            with tempfile.TemporaryDirectory(prefix="ghostlab-") as folder:
                async with open_lab(options) as lab:
                    access = await access_to(job, AccessFlags.of(options), lab.upload, lab.secrets, "")
                    await attend(
                        lab, job, CallToolsRequest(access=access), Path(folder), actions={NEXT_CALL: next_call}
                    )
        finally:
            self._answers.put(None)


def start_server(
    command_or_url: Command | None = None,
    *,
    target: AnyPath | None = None,
    server: str | None = None,
    spec: AnyPath | None = None,
    job: AnyPath | None = None,
    env: dict[str, str] | Names = None,
    header: dict[str, str] | Names = None,
    transport: str | None = None,
    network: bool = False,
    accept: Names = None,
    **options: Unpack[JobOptions],
) -> RunningServer:
    """The server is named as for `check`. `accept` lists the kinds of finding that are no error here."""
    __tracebackhide__ = True
    with ShortTracebacks():
        checked = checked_options(start_server, {**options, "accept": accept, "env": env, "header": header})
        typed = TypedTarget.of(command_or_url, target, server, transport, header, env)
        return RunningServer(job_to_check(typed, spec, job, network=network)[0], accept or [], checked)
