"""Give an agent one task, and print its answer."""

import sys
from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.benchmarks.agents import Harness, TaskReport, perform_task
from ghostlab.options import AgentOptions
from ghostlab_cli import options
from ghostlab_cli.options import ProviderOption
from ghostlab_cli.output import on_terminal
from ghostlab_cli.terminal import say, say_json, warn
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.parsing.reader import read_text
from ghostlab_formats.text.wording import count


async def command(
    agent: Annotated[Path, typer.Option(help="The agent file.")],
    task: Annotated[str | None, typer.Argument(help="The task, or - to read it from stdin.")] = None,
    prompt_file: Annotated[Path | None, typer.Option(help="A file that holds the task.")] = None,
    workspace: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="The agent gets a copy, or under --sandbox local the folder."),
    ] = None,
    backend: Annotated[Harness | None, typer.Option(help="By default the agent's runtime, else its runner.")] = None,
    model: options.ModelOption = None,
    image: Annotated[str | None, typer.Option(help="The sandbox's image.")] = None,
    provider: ProviderOption = None,
    export: Annotated[
        list[str] | None, typer.Option(metavar="REMOTE[=NAME]", help="Copy this into the run's folder. Repeatable.")
    ] = None,
    run_dir: Annotated[Path | None, typer.Option(file_okay=False, help="By default a new folder in ./runs.")] = None,
    timeout: Annotated[
        float | None, typer.Option(callback=options.positive_seconds, help="Seconds. By default the agent's, or 900.")
    ] = None,
    keep_sandbox: Annotated[bool, typer.Option("--keep-sandbox", help="Keep the sandbox, to look inside.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print exec.json in place of the answer.")] = False,
    **shared: Unpack[AgentOptions],
) -> None:
    with on_terminal():
        report = await perform_task.aio(
            agent,
            _task(task, prompt_file),
            workspace=workspace,
            backend=backend,
            model=model,
            image=image,
            provider=provider,
            export=export,
            run_dir=run_dir,
            timeout=timeout,
            keep_sandbox=keep_sandbox,
            **shared,
        )
    if as_json:
        say_json(report.record.to_json())
    elif report.answer:
        say(report.answer)
    _report(report)


def _task(task: str | None, prompt_file: Path | None) -> str:
    if task is not None and prompt_file:
        raise UsageError("There is both a task and a --prompt-file. Leave out one.")
    if task == "-":
        task = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    if not (text := (read_text(prompt_file) if prompt_file else task or "").strip()):
        raise UsageError("There is no task. Give it as an argument, in --prompt-file, or as - and on stdin.")
    return text


def _report(report: TaskReport) -> None:
    record, folder = report.record, report.run_dir
    for warning in record.warnings:
        warn(f"warning: {warning}")
    warn(
        f"{record.status} in {record.duration_seconds:g} s, with {count(len(record.tool_calls), 'MCP call')}: {folder}"
    )
    for name, sandbox in record.sandboxes.items():
        if sandbox.kept_at:
            warn(f"Kept the sandbox of the {name}: {sandbox.kept_at}")
    if record.status != "completed":
        raise GhostlabError(record.error)
