"""Doing one step. Whatever it is, its outcome has the form of a tool's reply."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext

from ghostlab_discovery.replies.faults import CallPurpose
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import CallTrial, Trials
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.steps import Step
from ghostlab_mcp.steps.files import as_reply, file_step
from ghostlab_sandbox import TooLargeError


async def perform(trials: Trials, step: Step) -> CallTrial:
    """A crash is not tried again on a new process: it may need the steps before it."""
    server = trials.server
    if step.tool:
        tool = server.tools.get(step.tool) or Tool(step.tool, {"name": step.tool})
        intent = CallPurpose("answer" if step.expect == "success" else step.expect, tool)
        stand_in = server.probe.upstream
        with stand_in.playing(step.upstream) if stand_in else nullcontext():
            return await trials.attempt_once(tool, step.arguments, intent)
    if not server.is_sealed or server.probe.sandbox is None:
        raise UsageError(f"The step {step.label} needs a sealed sandbox.")
    if step.restart:
        await server.restart(politely=True)
        return CallTrial(as_reply(step, ""), "success", [])
    try:
        exchange = await file_step(server.probe.sandbox, step)
    except TooLargeError as error:
        return refused(step, str(error))
    return CallTrial(exchange, "success" if exchange.succeeded else "refusal", [])


async def perform_together(trials: Trials, steps: Sequence[Step]) -> list[CallTrial]:
    await trials.server.ensure_running()
    return await asyncio.gather(*(perform(trials, step) for step in steps))


def refused(step: Step, reason: str) -> CallTrial:
    return CallTrial(as_reply(step, reason, is_error=True), "refusal", [])
