"""An agent at work with no user: on one task, or once on a copy of a workspace."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal, NamedTuple, Unpack

from ghostlab._internal.inputs.artifacts import file_sha256, participants_on, verify_run
from ghostlab._internal.inputs.participants import ParticipantResolver, overlay
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.inputs.workspaces import Folder
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab.frontend import warn
from ghostlab.options import AgentOptions, Names, Seconds
from ghostlab_formats.agents.agent import Agent
from ghostlab_formats.agents.artifact_record import RECORD_FILE, RESERVED_FILES, ArtifactRecord
from ghostlab_formats.agents.clis import CliBackend
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.agents.runtime import COMMON_KEYS, AgentRuntime
from ghostlab_formats.agents.task_record import TASK_FILES, USUAL_TIMEOUT, Export, TaskRecord
from ghostlab_formats.agents.workspace import WorkspaceFilters
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.json_schemas import read_schema
from ghostlab_formats.parsing.reader import read_document, read_text
from ghostlab_formats.parsing.validation import parse_document
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_wire.v1.conversation import OutputContract, PerformTaskRequest, RunArtifactRequest

if TYPE_CHECKING:
    Harness = str
else:
    Harness = Literal[CliBackend, "runner"]
_ARCHIVE_ENDINGS = (".tar.zst", ".tar.gz", ".tgz", ".tar")


class TaskReport(NamedTuple):
    record: TaskRecord
    answer: str
    run_dir: Path


@Operation
async def perform_task(
    agent: Path,
    task: str,
    *,
    workspace: Path | None,
    backend: Harness | None,
    model: str | None,
    image: str | None,
    provider: Names,
    export: Names,
    run_dir: Path | None,
    timeout: Seconds | None,
    keep_sandbox: bool,
    **options: Unpack[AgentOptions],
) -> TaskReport:
    exports, under_test = _parse_exports(export or [], TASK_FILES), UnderTest.of_agent(agent)
    definition = under_test.agent
    runner = _runner(definition, agent, backend, model, timeout)
    flags = SandboxConfig.model_validate(
        {key: value for key, value in (("image", image), ("keep", keep_sandbox)) if value}
    )
    definition.sandbox = overlay(runner.sandbox, definition.sandbox, flags).with_backend(options.get("sandbox"))
    definition.workspace = str(workspace.resolve()) if workspace else definition.workspace
    folder = run_dir or _new_folder(agent)
    async with open_lab(options) as lab:
        resolver = replace(ParticipantResolver.of(lab), providers=provider or [])
        participants = await resolver.participants(
            under_test, runner, Runner(), copy=definition.sandbox.backend != "local"
        )
        participants.agent.cwd = participants.agent.cwd or definition.sandbox.workdir
        request = PerformTaskRequest(
            participants=participants, task=task, exports=exports, agent_path=str(agent.absolute())
        )
        reply = await lab.perform(request, folder)
    return TaskReport(reply.record, reply.answer, folder)


@Operation
async def artifact_run(
    agent: Path,
    run_dir: Path,
    *,
    workspace: Path | None,
    prompt: str | None,
    prompt_file: Path | None,
    export: Names,
    optional_export: Names,
    export_workspace: str | None,
    workspace_exclude: Names,
    workspace_retain: Names,
    output_contract: Path | None,
    contract_target: str | None,
    timeout: Seconds | None,
    sandbox_image: str | None,
    setup_commands: list[list[str]],
    keep_sandbox: bool,
    **options: Unpack[AgentOptions],
) -> ArtifactRecord:
    under_test, text = UnderTest.of_agent(agent), _prompt(prompt, prompt_file)
    filters = {"excludes": workspace_exclude or [], "retain": workspace_retain or []}
    folder = _folder(
        workspace, under_test, parse_document(filters, WorkspaceFilters, "--workspace-exclude or --workspace-retain")
    )
    if run_dir.resolve().is_relative_to(folder.path):
        raise UsageError(f"--run-dir {run_dir} is inside the workspace, which must not change. Choose another folder.")
    required = export or []
    exports, archive = _exports([*required, *(optional_export or [])], export_workspace)
    contract = _contract(output_contract, contract_target, exports)
    async with open_lab(options) as lab:
        sent, hidden = await folder.send(lab.upload), [*folder.private_folders, str(run_dir.resolve())]
        if prompt_file and (beside := prompt_file.resolve().parent.parent / "private").is_dir():
            hidden.append(str(beside.resolve()))
            if (beside / "scorer").is_dir() and beside.is_relative_to(folder.path):
                warn(f"warning: the workspace holds {beside}, so the agent may read the task's scorer.")
        participants = await participants_on(
            ParticipantResolver.of(lab),
            under_test,
            sent,
            hidden,
            image=sandbox_image,
            keep=keep_sandbox,
            timeout=timeout,
        )
        request = RunArtifactRequest(
            participants=participants,
            agent_config=str(agent.absolute()),
            agent_config_sha256=file_sha256(agent),
            workspace=sent,
            prompt=text,
            prompt_source=str(prompt_file.absolute()) if prompt_file else "inline",
            setup_commands=setup_commands,
            exports=exports[: len(required)],
            optional_exports=exports[len(required) :],
            archive=archive,
            contract=contract,
        )
        # A candidate from an earlier run must not pass for this run's.
        record = (await lab.perform(request, run_dir, superseded=_exports_of_earlier_run(run_dir))).record
    verify_run(record, run_dir)
    return record


def _runner(agent: Agent, source: Path, backend: Harness | None, model: str | None, timeout: float | None) -> Runner:
    runtime = agent.runtime or (agent.runner.runtime if agent.runner else None)
    settings: AgentRuntime | Runner
    if backend != "runner" and (backend or runtime):
        data = runtime.model_dump(exclude_unset=True) if runtime else {}
        if runtime and backend not in (None, runtime.backend):
            data = {key: data[key] for key in data.keys() & COMMON_KEYS - {"model", "extra_args"}}
        chosen = {key: value for key, value in (("backend", backend), ("model", model)) if value}
        settings = parse_document(data | chosen, AgentRuntime, source)
        runner = Runner(kind="runtime", runtime=settings)
    elif agent.runner or (model and not backend):
        settings = runner = (agent.runner or Runner(kind="builtin")).model_copy()
        if model and runner.kind in ("mock", "script"):
            raise UsageError(f"{source}: a runner of kind `{runner.kind}` uses no model. Leave out --model.")
        runner.model = model or runner.model
    else:
        advice = (
            "Add one, or leave out --backend." if backend else "Add one or a `runtime`, or give --backend or --model."
        )
        raise UsageError(f"{source}: the agent has no `runner`. {advice}")
    own = settings.timeout_seconds if "timeout_seconds" in settings.model_fields_set else USUAL_TIMEOUT
    runner.timeout_seconds = timeout or own
    return runner


def _new_folder(agent: Path) -> Path:
    """Made at once, since two commands may start within the same second."""
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%S}-exec-{agent.stem}"
    folder, number = Path("runs", name), 1
    while True:
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            folder = Path("runs", f"{name}-{(number := number + 1)}")
        else:
            return folder


def _prompt(prompt: str | None, prompt_file: Path | None) -> str:
    if prompt is not None and prompt_file:
        raise UsageError("There is both a --prompt and a --prompt-file. Leave out one.")
    if not (text := read_text(prompt_file) if prompt_file else prompt or "").strip():
        raise UsageError("There is no prompt. Give it in --prompt or in --prompt-file.")
    return text


def _folder(workspace: Path | None, under_test: UnderTest, filters: WorkspaceFilters) -> Folder:
    if not (path := workspace or under_test.agent.workspace):
        raise UsageError("There is no workspace. Give --workspace, or add `workspace` to the agent file.")
    return Folder(Path(path), filters)


def _exports(flags: list[str], archive: str | None) -> tuple[list[Export], str | None]:
    if archive is None:
        return _parse_exports(flags, RESERVED_FILES), None
    if not archive.endswith(_ARCHIVE_ENDINGS):
        raise UsageError(f"--export-workspace {archive}: the name must end in one of {', '.join(_ARCHIVE_ENDINGS)}.")
    try:
        archive = _parse_exports([f"workspace={archive}"], RESERVED_FILES)[0].path
    except UsageError:
        raise UsageError(f"--export-workspace {archive}: give a free name inside the run's folder.") from None
    return _parse_exports(flags, [*RESERVED_FILES, archive]), archive


def _contract(path: Path | None, target: str | None, exports: list[Export]) -> OutputContract | None:
    if path is None:
        if target:
            raise UsageError("--contract-target needs an --output-contract.")
        return None
    if not exports:
        raise UsageError("--output-contract needs an --export, whose JSON it checks.")
    target = next((each.path for each in exports if each.source == target), target or exports[0].path)
    if not any(Path(target).is_relative_to(each.path) for each in exports):
        raise UsageError(f"--contract-target {target} is none of the exports: {', '.join(e.path for e in exports)}.")
    schema = read_schema(path)
    return OutputContract(source=str(path.absolute()), sha256=file_sha256(path), json_schema=schema, target=target)


def _exports_of_earlier_run(folder: Path) -> set[str]:
    with suppress(UsageError):
        names = _files_of(read_document(folder / RECORD_FILE, ArtifactRecord))
        return {name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())}
    return set()


def _files_of(record: ArtifactRecord) -> set[str]:
    export = record.workspace_export
    return {each.path for each in record.exports} | (
        {export.status, export.diff, export.untracked} if export else set()
    )


def _parse_exports(flags: list[str], reserved: Iterable[str]) -> list[Export]:
    exports, taken = [], [PurePosixPath(name) for name in reserved]
    for flag in flags:
        source, _, name = flag.partition("=")
        path = PurePosixPath(name or posixpath.basename(posixpath.normpath(source)))
        if not source or path.is_absolute() or ".." in path.parts or not path.parts:
            raise UsageError(f"--export {flag}: write REMOTE=NAME, with a NAME inside the run's folder.")
        if clash := next((other for other in taken if path.is_relative_to(other) or other.is_relative_to(path)), None):
            raise UsageError(f"--export {flag}: the name {clash} is taken. Choose another with REMOTE=NAME.")
        taken.append(path)
        exports.append(Export(source=source, path=str(path)))
    return exports
