"""One turn of an agent on a task, with no user, and the files that it leaves."""

import posixpath
import tempfile
import time
from pathlib import Path

from ghostlab_conversation.agent_turn import AgentTurn, take_turn, unseen_calls_warning
from ghostlab_conversation.environment import Environment
from ghostlab_conversation.players.base import PlayerReply
from ghostlab_conversation.prompts import briefing
from ghostlab_conversation.toolbox import Toolbox
from ghostlab_formats.agents.task_record import Export, TaskRecord, TaskStatus
from ghostlab_formats.blob import Files
from ghostlab_formats.conversations.conversation import tool_call_summary
from ghostlab_formats.document import now_iso, well_formed
from ghostlab_formats.errors import AgentError, HarnessError, InterruptedWorkError
from ghostlab_models import ModelUnavailableError
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Sandbox, TooLargeError
from ghostlab_wire.v1.conversation import PerformTaskRequest, PerformTaskResponse

MOST_EXPORTED_FILES = 2000


async def perform_task(work: Work, request: PerformTaskRequest) -> PerformTaskResponse:
    started, record, environment = time.perf_counter(), _opening(request), Environment(work, request.participants)
    turn, prompt = AgentTurn(PlayerReply(exit_code=None), [], None), request.task
    files: Files = {}
    try:
        async with environment.set_up():
            prompt = task_prompt(environment, request.task)
            turn = await take_turn(environment, prompt)
            record.exports = [await export(environment, wanted, files) for wanted in request.exports]
        record.status, record.error = ending_of(turn, environment.toolbox)
    except InterruptedWorkError:
        raise
    except HarnessError as error:
        record.status = "model_unavailable" if isinstance(error, ModelUnavailableError) else "sandbox_error"
        record.error = str(error)
    if record.status == "completed" and (failed := next((each for each in record.exports if each.error), None)):
        record.status, record.error = "export_failed", f"Cannot export {failed.source}: {failed.error}"
    _close(record, environment, turn)
    record.duration_seconds = round(time.perf_counter() - started, 2)
    texts = {"answer.md": turn.said.text, "prompt.txt": prompt, "exec.json": record.to_json()}
    streams = {"stdout.txt": turn.said.stdout, "stderr.txt": turn.said.stderr}
    return PerformTaskResponse(
        record=record, answer=turn.said.text, files={**files, **texts, **streams, **environment.logs}
    )


def task_prompt(environment: Environment, task: str) -> str:
    """The task, after the agent's instructions and skills unless it has been given those some other way."""
    if environment.players["agent"].is_briefed:
        return task
    standing = briefing(environment.participants.agent, environment.participants.subject, environment.locate)
    return f"{standing}\n\nYour task:\n{task}" if standing else task


def ending_of(turn: AgentTurn, toolbox: Toolbox) -> tuple[TaskStatus, str]:
    """Its status and the cause. What an agent makes of a withheld call says nothing of the agent."""
    status = _status_of(turn)
    if toolbox.unapproved and status in ("completed", "timed_out", "agent_error"):
        return "needs_approval", " ".join(toolbox.unapproved)
    return status, str(turn.failure or "")


def warnings_of(turn: AgentTurn, toolbox: Toolbox) -> list[str]:
    leaks = (f"{finding.kind} in {finding.place}: {finding.message}" for finding in toolbox.leaks)
    return [*unseen_calls_warning(turn.unseen_calls), *toolbox.unserved, *leaks]


def _status_of(turn: AgentTurn) -> TaskStatus:
    match turn.failure:
        case None:
            return "completed"
        case _ if turn.said.timed_out:
            return "timed_out"
        case ModelUnavailableError():
            return "model_unavailable"
        case AgentError():
            return "agent_error"
    return "harness_error"


def _opening(request: PerformTaskRequest) -> TaskRecord:
    subject, model = request.participants.subject, request.participants.agent.model
    return TaskRecord(
        agent_id=subject.id,
        agent_path=request.agent_path,
        backend=model.backend if model else "runner",
        model=model.model if model else "",
        workspace=subject.definition.get("workspace"),
        mcps=[server.target.id for server in subject.servers],
        skills=[skill.name for skill in subject.skills],
        started_at=now_iso(),
    )


def _close(record: TaskRecord, environment: Environment, turn: AgentTurn) -> None:
    record.finished_at, record.usage = now_iso(), environment.usage
    record.exit_code, record.timed_out = turn.said.exit_code, turn.said.timed_out
    record.tool_calls, record.builtin_calls = turn.calls, turn.said.builtin_calls
    record.tool_summary, record.warnings = tool_call_summary(turn.calls), warnings_of(turn, environment.toolbox)
    record.sandboxes = {name: sandbox.record for name, sandbox in environment.sandboxes.items()}
    if used := next(iter(record.sandboxes.values()), None):
        record.sandbox, record.sandbox_name = used.backend, used.name


async def export(environment: Environment, wanted: Export, files: Files) -> Export:
    if (sandbox := environment.sandboxes.get("agent")) is None:
        return Export(source=wanted.source, error="this agent runs no program, so it has no files")
    source = posixpath.join(environment.participants.agent.cwd or "", wanted.source)
    with tempfile.TemporaryDirectory(prefix="ghostlab-") as name:
        folder = Path(name)
        try:
            found = await _fetch(sandbox, source, folder)
        except (OSError, TooLargeError) as error:
            return Export(source=wanted.source, error=getattr(error, "strerror", None) or str(error))
        if len(found) > MOST_EXPORTED_FILES:
            return Export(source=wanted.source, error=f"it has over {MOST_EXPORTED_FILES:,} files; export an archive")
        for path in found:
            target = posixpath.normpath(posixpath.join(wanted.path, path.relative_to(folder / "copy")))
            files[well_formed(target)] = await environment.work.put_blob(_scrubbed(environment.work, path))
    return wanted


async def _fetch(sandbox: Sandbox, source: str, folder: Path) -> list[Path]:
    """Leaves the file or the folder as `copy`, and lists what is in it."""
    copy = folder / "copy"
    try:
        copy.write_bytes(await sandbox.read_file(source))
    except IsADirectoryError:
        await sandbox.get_tree(source, copy)
        return [path for path in sorted(copy.rglob("*")) if path.is_file()]
    return [copy]


def _scrubbed(work: Work, path: Path) -> bytes:
    return work.scrub(path.read_bytes().decode(errors="surrogateescape")).encode(errors="surrogateescape")
