"""Restoring the target's state with the spec's reset hooks."""

from ghostlab_discovery.server import Server
from ghostlab_formats.checks.finding_kinds.behaviour import RESET_FAILED
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.errors import GhostlabError, InterruptedWorkError, RunCancelledError, TargetError
from ghostlab_formats.jobs.setup import ResetHook, ResetRecord, reset_action
from ghostlab_formats.reports.results import excerpt
from ghostlab_runtime.work import Work


async def run_hooks(work: Work, hooks: list[ResetHook], server: Server | None, key: str) -> list[ResetRecord]:
    """`server` is needed only for hooks that call a tool. `key` tells this reset from others in the same work."""
    records = []
    for index, hook in enumerate(hooks):
        if hook.type == "command" and server and server.is_sealed:
            continue  # Nothing outside the sandbox has changed.
        if hook.type == "tool" and server:
            error = await _call_tool(server, hook)
        else:
            error = await _run_on_client(work, reset_action(index), key)
        records.append(
            ResetRecord(type=hook.type, target=hook.target, ok=error is None, optional=hook.optional, error=error)
        )
    return records


async def reset_if_mutated(work: Work, server: Server, key: str) -> list[ResetRecord]:
    if not server.mutated:
        return []
    server.mutated = False
    server.is_outdated = not server.is_sealed and any(hook.type == "command" for hook in server.access.reset)
    return await run_hooks(work, server.access.reset, server, key)


def reset_findings(records: list[ResetRecord]) -> list[Finding]:
    return [
        RESET_FAILED.at("setup:reset", f"The reset hook '{each.target}' failed: {each.error}", referenced=each.target)
        for each in records
        if not each.ok and not each.optional
    ]


async def _call_tool(server: Server, hook: ResetHook) -> str | None:
    try:
        exchange = await server.send(
            "tools/call", {"name": hook.name, "arguments": hook.arguments}, hook.timeout_seconds
        )
    except TargetError as error:
        return str(error)
    return None if exchange.succeeded else excerpt(server.work.scrub(exchange.text))


async def _run_on_client(work: Work, action: str, key: str) -> str | None:
    try:
        await work.ask_client(action, key=f"{key}/{action}")
    except (InterruptedWorkError, RunCancelledError):
        raise
    except GhostlabError as error:
        return str(error)
    return None
