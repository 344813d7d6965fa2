"""Show a tool's MCP Apps widget in a real browser, and operate it."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.options import CallOptions
from ghostlab.servers.widgets import render_widget
from ghostlab_cli.options import DetachOption, JsonOption, RunsFolderOption, ServerOption, TargetOption
from ghostlab_cli.output import on_terminal, print_json, show_findings, show_path
from ghostlab_cli.terminal import say
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import parse_data, read_data
from ghostlab_formats.parsing.validation import parse_document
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
    output_dir: RunsFolderOption = Path("runs"),
    as_json: JsonOption = False,
    detach: DetachOption = False,
    **shared: Unpack[CallOptions],
) -> None:
    given = None if arguments is None else _object_in(arguments, "--arguments")
    intents = [parse_document(_object_in(text, "--intent"), Intent, "--intent") for text in intent or []]
    with on_terminal(as_json, detach):
        render, folder = await render_widget.aio(
            target,
            intents,
            given,
            server=server,
            tool=tool,
            call=not no_call,
            allow_host=allow_host,
            output_dir=output_dir,
            **shared,
        )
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
