"""Show a tool's MCP Apps widget in a real browser, and operate it."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._jobs.job import run_folder_name
from ghostlab._uploads import stage_sandbox
from ghostlab_cli.lab import DetachOption, GatewayOption, open_lab
from ghostlab_cli.options import (
    AllowToolOption,
    ApproveDestructiveOption,
    ApproveMutationsOption,
    JsonOption,
    SandboxOption,
    ServerOption,
    StartupTimeoutOption,
    TargetOption,
    TimeoutOption,
)
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.stages.widgets import OutputOption, show_findings, widget_server
from ghostlab_cli.terminal import say
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.spec import RunSettings
from ghostlab_formats.parsing.reader import parse_data, parse_document, read_data
from ghostlab_formats.requests.apps import RenderWidget
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.apps import AppsRender, Intent


async def command(
    target: TargetOption,
    server: ServerOption = None,
    tool: Annotated[str | None, typer.Option(help="The tool. By default the one that opens the first widget.")] = None,
    arguments: Annotated[
        str | None, typer.Option(help="The tool's arguments: a JSON object, or @FILE. By default they are made up.")
    ] = None,
    intent: Annotated[
        list[str] | None, typer.Option(help='What to do, such as \'{"type": "choose", "target": "Save"}\'. Repeatable.')
    ] = None,
    no_call: Annotated[bool, typer.Option("--no-call", help="Give the widget the input, and call nothing.")] = False,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="An HTTPS host that the server and the widget may reach. Repeatable.")
    ] = None,
    approve_mutations: ApproveMutationsOption = False,
    approve_destructive: ApproveDestructiveOption = False,
    allow_tool: AllowToolOption = None,
    output_dir: OutputOption = Path("runs"),
    timeout: TimeoutOption = None,
    startup_timeout: StartupTimeoutOption = None,
    sandbox: SandboxOption = None,
    as_json: JsonOption = False,
    gateway: GatewayOption = None,
    detach: DetachOption = False,
) -> None:
    secrets = Secrets()
    subject = widget_server(target, server, secrets).starting_within(startup_timeout)
    request = RenderWidget(
        target=subject,
        sandbox=SandboxConfig(allowed_hosts=allow_host or []).with_backend(sandbox),
        timeout=timeout or RunSettings().timeout,
        approvals=Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or []),
        tool=tool,
        arguments=None if arguments is None else _object_in(arguments, "--arguments"),
        call=not no_call,
        intents=[parse_document(_object_in(text, "--intent"), Intent, "--intent") for text in intent or []],
    )
    folder = output_dir / f"{run_folder_name(subject.id)}-render"
    async with open_lab(gateway, detach=detach) as lab:
        request.sandbox = await stage_sandbox(request.sandbox, Path(), lab.upload, secrets)
        render = (await lab.run(request, folder=folder, secrets=secrets)).render
    with words_aside(as_json):
        _show(render, folder)
    if as_json:
        print_json(render.to_data(), folder)
    if not render.passed:
        raise typer.Exit(1)


def _object_in(text: str, flag: str) -> JsonObject:
    data = read_data(Path(text[1:]).expanduser()) if text.startswith("@") else parse_data(text, flag)
    if not isinstance(data, dict):
        raise UsageError(f"{flag}: give one JSON object in single quotes, or @FILE for a file that holds one.")
    return data


def _show(render: AppsRender, folder: Path) -> None:
    say(f"{render.tool}: {render.resource_uri}")
    for assertion in render.assertions:
        say(f"  {'pass' if assertion.passed else 'FAIL'}  {assertion.name}: {assertion.description}")
    undone = "skip" if render.skip_reason else "FAIL"
    for outcome in render.interaction_transcript.events:
        say(f"  {'done' if outcome.ok else undone}  {outcome.intent}" + (f": {outcome.error}" if outcome.error else ""))
    artifacts = render.render_artifacts
    if artifacts.error and not any(finding.message in artifacts.error for finding in render.findings):
        say(f"Not judged. {artifacts.error}" if render.status == "skip" else artifacts.error)
    show_findings(render.findings)
    if artifacts.screenshot:
        show_path("Screenshot", folder / (artifacts.final_screenshot or artifacts.screenshot))
    show_path("Report", folder / "apps-render.md")
