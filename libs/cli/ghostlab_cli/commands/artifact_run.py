"""Have an agent work once on a copy of a workspace, and export what it leaves."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.benchmarks import agents
from ghostlab.options import AgentOptions
from ghostlab_cli import options
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.agents.artifact_record import ArtifactRecord
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.text.wording import count, duration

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
    sandbox_image: Annotated[str | None, typer.Option(help="In place of the agent's image.")] = None,
    setup_command: Annotated[
        Words, typer.Option(metavar="JSON_ARRAY", help="Run this in the workspace first, with no shell. Repeatable.")
    ] = None,
    keep_sandbox: Annotated[bool, typer.Option("--keep-sandbox", help="Keep the sandbox, to look inside.")] = False,
    as_json: options.JsonOption = False,
    **shared: Unpack[AgentOptions],
) -> None:
    """Exits 0 only for the status `completed`."""
    with on_terminal(as_json):
        record = await agents.artifact_run.aio(
            agent,
            run_dir,
            workspace=workspace,
            prompt=prompt,
            prompt_file=prompt_file,
            export=export,
            optional_export=optional_export,
            export_workspace=export_workspace,
            workspace_exclude=workspace_exclude,
            workspace_retain=workspace_retain,
            output_contract=output_contract,
            contract_target=contract_target,
            timeout=timeout,
            sandbox_image=sandbox_image,
            setup_commands=list(map(_argv, setup_command or [])),
            keep_sandbox=keep_sandbox,
            **shared,
        )
        _show(record, run_dir)
    if as_json:
        print_json(record.to_data(), run_dir)
    if record.status != "completed":
        raise GhostlabError(f"{record.status}: {record.cause}")


def _argv(flag: str) -> list[str]:
    with suppress(ValueError, RecursionError):
        argv = json.loads(flag)
        if isinstance(argv, list) and argv and all(isinstance(word, str) for word in argv):
            return argv
    raise UsageError(f"""--setup-command {flag}: write a JSON array of strings, such as '["make", "install"]'.""")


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
    show_path("Record", folder / "artifact-run.json")
