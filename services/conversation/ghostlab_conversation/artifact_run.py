"""One turn of an agent on a copy of a workspace. The result is what it leaves on disk."""

import asyncio
import hashlib
import json
import time
from typing import NoReturn

from ghostlab_conversation.agent_turn import take_turn
from ghostlab_conversation.environment import Environment
from ghostlab_conversation.event_log import ConversationLog
from ghostlab_conversation.task import ending_of, export, task_prompt, warnings_of
from ghostlab_conversation.workspace_export import export_workspace, state_in
from ghostlab_formats.agents.artifact_record import (
    EVENTS_FILE,
    RECORD_FILE,
    ArtifactRecord,
    ArtifactStatus,
    Exported,
    SetupResult,
)
from ghostlab_formats.agents.task_record import Export
from ghostlab_formats.blob import Blob, Files
from ghostlab_formats.document import now_iso, utf8
from ghostlab_formats.errors import BudgetExceededError, HarnessError, InterruptedWorkError, UsageError
from ghostlab_formats.parsing.json_schemas import violations
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, Program
from ghostlab_formats.text.wording import gist, some
from ghostlab_models import ModelUnavailableError
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Sandbox, TooLargeError
from ghostlab_sandbox.guest.secure_exec import NOT_CONFINED
from ghostlab_sandbox.trees import BadTreeError
from ghostlab_wire.v1.conversation import OutputContract, RunArtifactRequest, RunArtifactResponse

_SETUP_SECONDS = 1800
_STDERR_IN_EVENTS = 2000


class ArtifactRun:
    def __init__(self, work: Work, request: RunArtifactRequest) -> None:
        self._work = work
        self._request = request
        self._environment = Environment(work, request.participants)
        self._record = _opening(request)
        self._events = ConversationLog()
        self._state_before_turn: str | None = request.workspace.state_sha256
        self._files: Files = {"prompt.txt": request.prompt, "stdout.txt": "", "stderr.txt": ""}

    async def perform(self) -> RunArtifactResponse:
        started, record, environment = time.perf_counter(), self._record, self._environment
        self._events.add("artifact_run.started", agent_id=record.agent_id, workspace=record.workspace)
        try:
            async with environment.set_up():
                await self._set_up(environment.sandboxes["agent"])
                await self._take_turn()
                await self._export_all(environment.sandboxes["agent"])
                await self._note_work_left_with_servers()
            if self._request.contract and record.status == "completed":
                await self._check_contract(self._request.contract)
        except InterruptedWorkError:
            raise
        except ModelUnavailableError as error:
            self._fail("model_unavailable", str(error))
        except (HarnessError, UsageError, BudgetExceededError) as error:
            self._fail("harness_error" if environment.sandboxes else "sandbox_error", str(error))
        record.finished_at, record.duration_ms = now_iso(), round((time.perf_counter() - started) * 1000)
        record.usage, record.sandboxes = (
            environment.usage,
            {name: box.record for name, box in environment.sandboxes.items()},
        )
        if used := record.sandboxes.get("agent"):
            record.runner["sandbox"] = used.backend
        self._events.add("artifact_run.finished", status=record.status, duration_ms=record.duration_ms)
        last = {EVENTS_FILE: self._events.text(), RECORD_FILE: record.to_json()}
        return RunArtifactResponse(record=record, files={**self._files, **environment.logs, **last})

    def _fail(self, status: ArtifactStatus, cause: str) -> None:
        self._record.status, self._record.error = status, cause
        self._events.add("artifact_run.failed", status=status, error=cause)

    async def _set_up(self, sandbox: Sandbox) -> None:
        await sandbox.make_folder(f"{SANDBOX_ROOT}/output")
        for argv in self._request.setup_commands:
            done = await sandbox.run(Program(argv=argv, cwd=self._request.workspace.target), timeout=_SETUP_SECONDS)
            result = SetupResult(argv=argv, exit_code=done.exit_code, duration_ms=round(done.duration_ms))
            self._record.setup_results.append(result)
            self._events.add("artifact_run.setup", **result.to_data())
            if done.exit_code:
                ending = f"ran for {_SETUP_SECONDS} s" if done.timed_out else f"exited with code {done.exit_code}"
                said = gist(done.stderr.strip() or done.stdout)
                raise HarnessError(f"The setup command {json.dumps(argv)} {ending}. {said}".strip())
        if self._request.setup_commands and len(self._environment.sandboxes) > 1:
            self._state_before_turn = await state_in(sandbox, self._request.workspace)

    async def _take_turn(self) -> None:
        record, prompt = self._record, task_prompt(self._environment, self._request.prompt)
        record.agent_prompt_sha256 = _sha256(prompt)
        self._events.add("agent.prompt", chars=len(prompt))
        started = time.perf_counter()
        turn = await take_turn(self._environment, prompt)
        record.turn_ms = round((time.perf_counter() - started) * 1000)
        said, calls = turn.said, [*turn.calls, *turn.said.builtin_calls]
        for call in calls:
            self._events.add("agent.tool_call", **call.to_data())
        self._events.add(
            "agent.reply",
            exit_code=said.exit_code,
            timed_out=said.timed_out,
            chars=len(said.text),
            stderr=self._work.scrub(said.stderr)[-_STDERR_IN_EVENTS:],
        )
        record.exit_code, record.timed_out, record.tool_calls = said.exit_code, said.timed_out, len(calls)
        record.warnings += warnings_of(turn, self._environment.toolbox)
        self._files |= {"prompt.txt": prompt, "stdout.txt": said.stdout, "stderr.txt": said.stderr}
        status, cause = ending_of(turn, self._environment.toolbox)
        if status != "completed":
            self._fail("sandbox_error" if said.exit_code == NOT_CONFINED else status, cause)

    async def _export_all(self, sandbox: Sandbox) -> None:
        """After a failed turn too, and whatever became of the other exports."""
        request, record = self._request, self._record
        problems = [problem for wanted in request.exports if (problem := await self._export(wanted))]
        for wanted in request.optional_exports:
            if problem := await self._export(wanted):
                record.warnings.append(f"{problem} It is optional.")
        try:
            self._files |= await export_workspace(self._work, sandbox, request, record)
        except (OSError, TooLargeError, BadTreeError) as error:
            problems.append(f"Cannot export the workspace: {getattr(error, 'strerror', None) or error}.")
        if problems:
            record.export_error = " ".join(problems)
            record.status = "export_failed" if record.status == "completed" else record.status
            self._events.add("artifact_run.export_failed", error=record.export_error)

    async def _note_work_left_with_servers(self) -> None:
        """A server has a copy of its own. If all the work went there, the export would be a false 0."""
        record, workspace = self._record, self._request.workspace
        copies = {name: box for name, box in self._environment.sandboxes.items() if name != "agent"}
        states = {name: await state_in(box, workspace) for name, box in copies.items()}
        if changed := [name for name, state in states.items() if state != workspace.state_sha256]:
            cause = (
                f"{some(changed)} changed its own copy of the workspace, which is not exported. "
                "Have the agent edit files with its own tools."
            )
            is_untouched = record.workspace_output_sha256 == self._state_before_turn
            if self._request.archive and is_untouched and record.status == "completed":
                self._fail("harness_error", cause)
            else:
                record.warnings.append(cause)

    async def _export(self, wanted: Export) -> str | None:
        files: Files = {}
        if error := (await export(self._environment, wanted, files)).error:
            return f"Cannot export {wanted.source}: {error.rstrip('.')}."
        self._files |= files
        for path, blob in files.items():
            assert isinstance(blob, Blob)
            source = wanted.source.rstrip("/") + path.removeprefix(wanted.path)
            self._record.exports.append(Exported(path=path, source=source, sha256=blob.digest, bytes=blob.size))
        return None

    async def _check_contract(self, contract: OutputContract) -> None:
        if isinstance(blob := self._files.get(contract.target), Blob):
            problems = await asyncio.to_thread(_breaches, contract, await self._work.read_blob(blob))
        else:
            problems = [f"No file was exported as {contract.target}."]
        if problems:
            self._record.status, self._record.contract_errors = "output_contract_failed", problems
            self._events.add("artifact_run.contract_failed", errors=problems)


def _opening(request: RunArtifactRequest) -> ArtifactRecord:
    agent, workspace, contract = request.participants.agent, request.workspace, request.contract
    runner = agent.runner.model_dump(include={"kind", "command", "prompt_mode", "parser", "timeout_seconds"})
    ignored = f"The agent did not get what Git ignores: {some(workspace.left_out)}. --workspace-retain lets a path in."
    return ArtifactRecord(
        agent_id=request.participants.subject.id,
        agent_config=request.agent_config,
        agent_config_sha256=request.agent_config_sha256,
        workspace=workspace.source,
        workspace_input_sha256=workspace.state_sha256,
        prompt_source=request.prompt_source,
        prompt_sha256=_sha256(request.prompt),
        runner=runner | {"sandbox": "none", "user_emulator": False},
        model=agent.model.model if agent.model else "",
        setup_commands=request.setup_commands,
        started_at=now_iso(),
        configured_exports=[
            {"source": each.source, "path": each.path, "optional": each in request.optional_exports}
            for each in (*request.exports, *request.optional_exports)
        ],
        workspace_archive_candidates=[request.archive] if request.archive else [],
        warnings=[ignored] if workspace.left_out else [],
        output_contract=contract.source if contract else None,
        output_contract_sha256=contract.sha256 if contract else None,
    )


def _breaches(contract: OutputContract, content: bytes) -> list[str]:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        return violations(contract.json_schema, json.loads(content, parse_constant=refuse))
    except (ValueError, RecursionError) as error:
        return [f"{contract.target} is not JSON: {error}"]


def _sha256(text: str) -> str:
    return hashlib.sha256(utf8(text)).hexdigest()
