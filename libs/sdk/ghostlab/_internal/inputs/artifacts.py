"""The client's part in an artifact run: setting the agent on its workspace, and checking what comes back."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ghostlab._internal.inputs.participants import ParticipantResolver, overlay
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab_formats.agents.artifact_record import EVENTS_FILE, RECORD_FILE, ArtifactRecord, WorkspaceExport
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.agents.task_record import USUAL_TIMEOUT
from ghostlab_formats.agents.workspace import WorkspaceStatus
from ghostlab_formats.conversations.conversation import ConversationEvent
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.files import append_line, write_atomically
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_sandbox.trees import BadTreeError, Tree
from ghostlab_wire.participants import stagings_of
from ghostlab_wire.v1.conversation import Participants, Workspace

_LARGEST_STATUS = 512 * 2**20


async def participants_on(
    resolver: ParticipantResolver,
    under_test: UnderTest,
    workspace: Workspace,
    hidden: Sequence[str],
    *,
    image: str | None = None,
    keep: bool = False,
    timeout: float | None = None,
) -> Participants:
    """The agent and each of its servers get a copy of the workspace, and no sight of the `hidden` folders."""
    flags = SandboxConfig.model_validate({key: value for key, value in (("image", image), ("keep", keep)) if value})
    agent = under_test.agent.model_copy(update={"workspace": None, "sandbox": overlay(under_test.agent.sandbox, flags)})
    participants = await resolver.participants(replace(under_test, agent=agent), _runner(under_test, timeout), Runner())
    participants = participants.model_copy(deep=True)
    participants.agent.cwd = workspace.target
    for staged in stagings_of(participants):
        staged.archives[:0], staged.hidden = workspace.archives, list(hidden)
    return participants


def _runner(under_test: UnderTest, timeout: float | None) -> Runner:
    runner = under_test.runner
    if runner is None or not runner.starts_processes:
        raise UsageError(
            f"The agent '{under_test.id}' starts no program, so it cannot change a workspace. "
            "Give it a `runtime`, or a `runner` of kind `process`."
        )
    settings = [each for each in (runner, runner.runtime) if each and "timeout_seconds" in each.model_fields_set]
    own = settings[0].timeout_seconds if settings else USUAL_TIMEOUT
    return runner.model_copy(update={"timeout_seconds": timeout or own})


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def verify_run(record: ArtifactRecord, folder: Path) -> bool:
    """Whether the run's export, if any, holds. If not, the record says so, here and in the folder."""
    try:
        if record.workspace_export:
            verify_export(folder, record.workspace_export)
    except HarnessError as error:
        record.status, record.error = "harness_error", str(error)
        write_atomically(folder / RECORD_FILE, record.to_json())
        failed = ConversationEvent(type="artifact_run.failed", data={"status": record.status, "error": record.error})
        append_line(folder / EVENTS_FILE, failed.model_dump_json())
        return False
    return True


def verify_export(folder: Path, export: WorkspaceExport) -> None:
    """Checks the archive as it lies on this machine against status.json, trusting neither."""
    archive = folder / export.archive
    try:
        status = read_document(folder / export.status, WorkspaceStatus, max_bytes=_LARGEST_STATUS)
        with Tree() as tree:
            tree.add_archive(archive)
            entries, size = tree.entries, tree.total_bytes
    except (UsageError, BadTreeError, OSError) as error:
        raise HarnessError(f"The export of the workspace cannot be read: {error}") from None
    agrees = {
        "its hash": (file_sha256(archive), archive.stat().st_size) == (status.archive_sha256, status.archive_bytes),
        "its files": (entries, len(entries), size) == (status.files, status.file_count, status.total_bytes),
        "the state's hash": status.hash_of(entries) == status.state_sha256 == export.state_sha256,
    }
    if differing := [what for what, same in agrees.items() if not same]:
        raise HarnessError(f"{archive} differs from {export.status} in {', and in '.join(differing)}.")
