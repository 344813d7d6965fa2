"""Have an agent work once on a copy of a workspace, and export what it leaves."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ghostlab._artifacts import file_sha256, participants_on, verify_run
from ghostlab._models import budget_of
from ghostlab._participants import ParticipantResolver
from ghostlab._under_test import UnderTest
from ghostlab._workspaces import Folder
from ghostlab_cli import options
from ghostlab_cli.exports import parse_exports
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.agents.workspace import WorkspaceFilters
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.parsing.json_schemas import read_schema
from ghostlab_formats.parsing.reader import parse_document, read_document, read_text
from ghostlab_formats.requests.artifacts import (
    RECORD_FILE,
    RESERVED_FILES,
    ArtifactRecord,
    OutputContract,
    RunArtifact,
)
from ghostlab_formats.requests.tasks import Export
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import count, duration

_ARCHIVE_ENDINGS = (".tar.zst", ".tar.gz", ".tgz", ".tar")

Words = list[str] | None


async def command(
    agent: Annotated[Path, typer.Option(help="The agent file.")],
    run_dir: Annotated[Path, typer.Option(file_okay=False, help="Where the record and the exports go.")],
    workspace: Annotated[Path | None, typer.Option(help="The agent gets a copy. By default the agent's own.")] = None,
    prompt: Annotated[str | None, typer.Option(help="The one message to the agent.")] = None,
    prompt_file: Annotated[Path | None, typer.Option(help="A file that holds that message.")] = None,
    export: Annotated[
        Words, typer.Option(metavar="REMOTE[=NAME]", help="Copy this into the run's folder, or fail. Repeatable.")
    ] = None,
    optional_export: Annotated[
        Words, typer.Option(metavar="REMOTE[=NAME]", help="Copy this if it is there. Repeatable.")
    ] = None,
    export_workspace: Annotated[
        str | None, typer.Option(metavar="ARCHIVE", help="Export the workspace, as in candidate-state.tar.zst.")
    ] = None,
    workspace_exclude: Annotated[Words, typer.Option(metavar="NAME", help="Leave this out too. Repeatable.")] = None,
    workspace_retain: Annotated[
        Words, typer.Option(metavar="PATH", help="Keep this, though it is excluded or ignored. Repeatable.")
    ] = None,
    output_contract: Annotated[Path | None, typer.Option(help="A JSON Schema that an export must satisfy.")] = None,
    contract_target: Annotated[str | None, typer.Option(help="That export's name. By default the first.")] = None,
    timeout: Annotated[
        float | None, typer.Option(callback=options.positive_seconds, help="Seconds. By default the agent's, or 900.")
    ] = None,
    approve_mutations: options.ApproveMutationsOption = False,
    approve_destructive: options.ApproveDestructiveOption = False,
    allow_tool: options.AllowToolOption = None,
    sandbox: options.SandboxOption = None,
    startup_timeout: options.StartupTimeoutOption = None,
    sandbox_image: Annotated[str | None, typer.Option(help="In place of the agent's image.")] = None,
    setup_command: Annotated[
        Words, typer.Option(metavar="JSON_ARRAY", help="Run this in the workspace first, with no shell. Repeatable.")
    ] = None,
    keep_sandbox: Annotated[bool, typer.Option("--keep-sandbox", help="Keep the sandbox, to look inside.")] = False,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
) -> None:
    """Exits 0 only for the status `completed`."""
    under_test, text, secrets = UnderTest.of_agent(agent), _prompt(prompt, prompt_file), Secrets()
    filters = {"excludes": workspace_exclude or [], "retain": workspace_retain or []}
    folder = _folder(
        workspace, under_test, parse_document(filters, WorkspaceFilters, "--workspace-exclude or --workspace-retain")
    )
    if run_dir.resolve().is_relative_to(folder.path):
        raise UsageError(f"--run-dir {run_dir} is inside the workspace, which must not change. Choose another folder.")
    required, setup = export or [], list(map(_argv, setup_command or []))
    exports, archive = _exports([*required, *(optional_export or [])], export_workspace)
    contract = _contract(output_contract, contract_target, exports)
    approvals = Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or [])
    async with open_lab(gateway) as lab:
        resolver = ParticipantResolver(
            lab.upload,
            secrets,
            sandbox,
            budget_of(max_cost, max_tokens),
            startup_timeout=startup_timeout,
            approvals=approvals,
        )
        sent, hidden = await folder.send(lab.upload), [*folder.private_folders, str(run_dir.resolve())]
        if prompt_file and (beside := prompt_file.resolve().parent.parent / "private").is_dir():
            hidden.append(str(beside.resolve()))
            if (beside / "scorer").is_dir() and beside.is_relative_to(folder.path):
                warn(f"warning: the workspace holds {beside}, so the agent may read the task's scorer.")
        participants = await participants_on(
            resolver, under_test, sent, hidden, image=sandbox_image, keep=keep_sandbox, timeout=timeout
        )
        request = RunArtifact(
            participants=participants,
            agent_config=str(agent.absolute()),
            agent_config_sha256=file_sha256(agent),
            workspace=sent,
            prompt=text,
            prompt_source=str(prompt_file.absolute()) if prompt_file else "inline",
            setup_commands=setup,
            exports=exports[: len(required)],
            optional_exports=exports[len(required) :],
            archive=archive,
            contract=contract,
        )
        # A candidate from an earlier run must not pass for this run's.
        earlier = _exports_of_earlier_run(run_dir)
        record = (await lab.run(request, folder=run_dir, secrets=secrets, superseded=earlier)).record
    verify_run(record, run_dir)
    with words_aside(as_json):
        _show(record, run_dir)
    if as_json:
        print_json(record.to_data(), run_dir)
    if record.status != "completed":
        raise GhostlabError(f"{record.status}: {record.cause}")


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


def _argv(flag: str) -> list[str]:
    with suppress(ValueError, RecursionError):
        argv = json.loads(flag)
        if isinstance(argv, list) and argv and all(isinstance(word, str) for word in argv):
            return argv
    raise UsageError(f"""--setup-command {flag}: write a JSON array of strings, such as '["make", "install"]'.""")


def _exports(flags: list[str], archive: str | None) -> tuple[list[Export], str | None]:
    if archive is None:
        return parse_exports(flags, RESERVED_FILES), None
    if not archive.endswith(_ARCHIVE_ENDINGS):
        raise UsageError(f"--export-workspace {archive}: the name must end in one of {', '.join(_ARCHIVE_ENDINGS)}.")
    try:
        archive = parse_exports([f"workspace={archive}"], RESERVED_FILES)[0].path
    except UsageError:
        raise UsageError(f"--export-workspace {archive}: give a free name inside the run's folder.") from None
    return parse_exports(flags, [*RESERVED_FILES, archive]), archive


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


def _show(record: ArtifactRecord, folder: Path) -> None:
    for warning in record.warnings:
        warn(f"warning: {warning}")
    changed = "unchanged" if record.workspace_output_sha256 == record.workspace_input_sha256 else "changed"
    facts = [count(record.tool_calls, "tool call"), count(len(record.exports), "exported file")]
    facts += [f"workspace {changed}"] if record.workspace_output_sha256 else []
    say(f"{record.status} in {duration(record.duration_ms)}: {', '.join(facts)}.")
    for name, used in record.sandboxes.items():
        if used.kept_at:
            say(f"Kept the sandbox of the {name}: {used.kept_at}")
    show_path("Record", folder / RECORD_FILE)
