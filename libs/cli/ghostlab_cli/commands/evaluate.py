"""Grade a finished conversation: pass, partial or fail."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.conversations.judging import evaluate
from ghostlab.options import RecordedModelOptions
from ghostlab_cli import options
from ghostlab_cli.options import JudgesJobOption, RunOption
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.judging.verdict import CaseVerdict


async def command(
    run: RunOption,
    capabilities: Annotated[
        Path | None, typer.Option(help="A capabilities.json: the tools that exist. By default, those in the log.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 for `partial` too.")] = False,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Ask the model even if it has answered before.")] = False,
    spec: options.SpecOption = None,
    job: JudgesJobOption = None,
    as_json: options.JsonOption = False,
    **shared: Unpack[RecordedModelOptions],
) -> None:
    with on_terminal(as_json):
        found = await evaluate.aio(run, capabilities=capabilities, use_cache=not no_cache, spec=spec, job=job, **shared)
        _show(found.verdict)
        if fatal := next((call for call in found.conversation.tool_calls if call.server_died), None):
            warn(f"The server crashed in {fatal.tool}, which a verdict on the agent's work does not count.")
        if found.kept:
            say(f"{found.run_dir / 'verdict.json'} is left as it is, since it holds more: {found.kept.verdict}.")
        else:
            show_path("Report", found.run_dir / "verdict.md")
        for page in found.dashboards:
            show_path("Dashboard", page)
    if as_json:
        print_json(found.verdict.to_data())
    if found.verdict.verdict not in (("pass",) if strict else ("pass", "partial")):
        raise typer.Exit(1)


def _show(verdict: CaseVerdict) -> None:
    say(f"Verdict: {verdict.verdict}. {verdict.reason}".rstrip())
    if verdict.gates:
        say(f"Gates: {', '.join(verdict.gates)}")
    if verdict.judge:
        say(f"Judge: {verdict.judge_model} ({'cached' if verdict.cached else verdict.usage})")
    elif verdict.judge_error and verdict.judge_error != verdict.reason:
        warn(f"The judge gave no answer: {verdict.judge_error}")
