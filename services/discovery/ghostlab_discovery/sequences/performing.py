"""Doing one step. Whatever it is, its outcome has the form of a tool's reply."""

import asyncio
import base64
from collections.abc import Sequence
from contextlib import nullcontext

from ghostlab_discovery.replies.faults import CallPurpose
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import CallTrial, Trials
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.jobs.steps import FileToPut, Step
from ghostlab_mcp.exchange import Exchange
from ghostlab_sandbox import Sandbox, TooLargeError

LARGEST_FILE_READ = 1_000_000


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
        return _answered(step, "")
    try:
        if step.put_file:
            await _put(server.probe.sandbox, step.put_file)
            return _answered(step, "")
        if listed := await server.probe.sandbox.list_files(step.get_file, 50):
            return _answered(step, "\n".join(listed))
        content = await server.probe.sandbox.read_file(step.get_file, limit=LARGEST_FILE_READ)
    except (OSError, TooLargeError) as error:
        return refused(step, str(error))
    return _answered(step, content.decode(errors="replace"))


async def perform_together(trials: Trials, steps: Sequence[Step]) -> list[CallTrial]:
    await trials.server.ensure_running()
    return await asyncio.gather(*(perform(trials, step) for step in steps))


def refused(step: Step, reason: str) -> CallTrial:
    return CallTrial(_exchange(step, reason, is_error=True), "refusal", [])


def _answered(step: Step, text: str) -> CallTrial:
    return CallTrial(_exchange(step, text, is_error=False), "success", [])


def _exchange(step: Step, text: str, *, is_error: bool) -> Exchange:
    result = {"content": [{"type": "text", "text": text}], "isError": is_error}
    return Exchange({"method": step.label}, {"result": result})


async def _put(sandbox: Sandbox, file: FileToPut) -> None:
    if source := file.link_to or file.copy_of:
        await sandbox.duplicate(source, file.path, as_link=bool(file.link_to))
        return
    try:
        await sandbox.put_files({file.path: base64.b64decode(file.base64) if file.base64 else file.text})
    except HarnessError as error:  # Such as a folder that is shown read-only.
        raise OSError(str(error)) from None
