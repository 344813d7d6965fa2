"""Sending steps to a server, with ids carried from each result to the calls after it."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from ghostlab_discovery.replies.faults import Intent
from ghostlab_discovery.reset import reset_findings, run_hooks
from ghostlab_discovery.sequences.carrying import filled, look_up
from ghostlab_discovery.server import Server, open_server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import Trial, Trials
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.finding_kinds.behaviour import CALL_REFUSED, OPAQUE_ERROR
from ghostlab_formats.findings import tool_place
from ghostlab_formats.requests.discovery import CallingRequest
from ghostlab_formats.steps import Step
from ghostlab_runtime.work import Work


@asynccontextmanager
async def fresh_server(work: Work, request: CallingRequest[Any], key: str) -> AsyncIterator[Server]:
    """A server in a new sandbox. The reset hooks afterwards restore whatever state lies outside it."""
    async with open_server(work, request) as server:
        server.probe.take_findings()
        yield server
        if server.mutated and (failed := reset_findings(await run_hooks(work, request.reset, server, key))):
            raise HarnessError(failed[0].message)


def missing_approval(server: Server, steps: Sequence[Step]) -> str:
    tools = [server.tools[step.tool] for step in steps if step.tool in server.tools]
    reasons = ((tool.name, server.why_withheld(tool)) for tool in tools)
    return next((f"{name} was not called: {reason}." for name, reason in reasons if reason), "")


def require_approval(server: Server, steps: Sequence[Step]) -> None:
    if reason := missing_approval(server, steps):
        raise UsageError(f"{reason} No sealed sandbox keeps its effects from you.")


class Player:
    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._saved: dict[str, Any] = {}

    async def play(self, step: Step) -> Trial:
        """A crash is not tried again on a new process: it may need the steps before it."""
        server = self._trials.server
        tool = server.tools.get(step.tool) or Tool(step.tool, {"name": step.tool})
        arguments = filled(step.arguments, self._saved)
        intent = Intent("answer" if step.expect == "success" else step.expect, tool)
        trial = await self._trials.attempt_once(tool, arguments, intent)
        exchange = trial.exchange
        for finding in trial.findings:
            # The SDK has masked an exception, and that is no polite answer.
            if finding.kind == OPAQUE_ERROR.name:
                finding.severity = "error"
        if step.expect == "success" and trial.reading == "refusal":
            trial.findings.append(CALL_REFUSED.at(tool_place(step.tool), exchange.text, frames=exchange.frames))
        self._saved |= {name: value for name, at in step.save.items() if (value := look_up(at, exchange)) is not None}
        return trial

    def unsaved(self, step: Step) -> list[str]:
        return [name for name in step.save if name not in self._saved]
