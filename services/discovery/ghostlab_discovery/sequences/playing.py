"""Sending steps to a server, with ids carried from each result to the calls after it."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import groupby

from ghostlab_discovery.reset import reset_findings, run_hooks
from ghostlab_discovery.sequences.performing import perform_together
from ghostlab_discovery.server import Server, open_server
from ghostlab_discovery.trials import CallTrial, Trials
from ghostlab_formats.checks.finding_kinds.behaviour import CALL_REFUSED, OPAQUE_ERROR
from ghostlab_formats.checks.findings import tool_place
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.jobs.steps import Step
from ghostlab_mcp.steps.asserting import Mismatch
from ghostlab_mcp.steps.memory import StepMemory
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import Access


@asynccontextmanager
async def fresh_server(work: Work, access: Access, key: str) -> AsyncIterator[Server]:
    """A server in a new sandbox. The reset hooks afterwards restore whatever state lies outside it."""
    async with open_server(work, access) as server:
        server.probe.take_findings()
        yield server
        if server.mutated and (failed := reset_findings(await run_hooks(work, access.reset, server, key))):
            raise HarnessError(failed[0].message)


def missing_approval(server: Server, steps: Sequence[Step]) -> str:
    if not server.is_sealed and (other := next((step for step in steps if not step.tool), None)):
        return f"The step {other.label} runs only in a sealed sandbox."
    tools = [server.tools[step.tool] for step in steps if step.tool in server.tools]
    reasons = ((tool.name, server.why_withheld(tool)) for tool in tools)
    return next((f"{name} was not called: {reason}." for name, reason in reasons if reason), "")


def require_approval(server: Server, steps: Sequence[Step]) -> None:
    if reason := missing_approval(server, steps):
        raise UsageError(f"{reason} No sealed sandbox keeps its effects from you.")


class SequencePlayer:
    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self.memory = StepMemory()
        self._subject = ""
        self.last_mismatch: int | None = None
        """Which of the last step's assertions was the first to fail."""

    async def play_all(self, steps: Sequence[Step]) -> AsyncIterator[tuple[Step, CallTrial]]:
        for is_together, group in groupby(steps, lambda step: step.together):
            for batch in [list(group)] if is_together else ([step] for step in group):
                trials = await perform_together(self._trials, [self.memory.fill(step) for step in batch])
                for step, trial in zip(batch, trials, strict=True):
                    yield step, self._judged(step, trial)

    def _judged(self, step: Step, trial: CallTrial) -> CallTrial:
        exchange = trial.exchange
        self._subject = step.tool or self._subject
        place = tool_place(self._subject) if self._subject else "server"
        for finding in trial.findings:
            # The SDK has masked an exception, and that is no polite answer.
            if finding.kind == OPAQUE_ERROR.name:
                finding.severity = "error"
        if step.expect == "success" and trial.reading in ("refusal", "unflagged") and not trial.is_faulty:
            trial.findings.append(CALL_REFUSED.at(place, exchange.text, frames=exchange.frames))
        self.memory.save(step, exchange)
        failed = [] if trial.is_faulty else self.memory.mismatches(step, exchange)
        self.memory.remember(step, exchange)
        if step.get_file and step.expect == "refusal" and exchange.succeeded:
            failed.append(Mismatch(len(step.assertions), f"no file at {step.get_file}", "a file"))
        for wanted in [] if trial.is_faulty else step.sent:
            if unmet := self.memory.fill_request(wanted).unmet_by(exchange.upstream.requests):
                failed.append(Mismatch(len(step.assertions), *unmet))
        trial.findings.extend(each.finding(place).model_copy(update={"frames": exchange.frames}) for each in failed)
        self.last_mismatch = failed[0].position if failed else None
        return trial
