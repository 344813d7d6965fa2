"""Read a server's MCP Apps widgets, and check what they declare."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.options import ServerOptions
from ghostlab.servers.widgets import probe_widgets
from ghostlab_cli.options import DetachOption, JsonOption, RunsFolderOption, ServerOption, TargetOption
from ghostlab_cli.output import on_terminal, print_json, show_findings, show_path
from ghostlab_cli.terminal import say


async def command(
    target: TargetOption,
    server: ServerOption = None,
    tool: Annotated[str | None, typer.Option(help="Probe only this tool's widget.")] = None,
    output_dir: RunsFolderOption = Path("runs"),
    as_json: JsonOption = False,
    detach: DetachOption = False,
    **shared: Unpack[ServerOptions],
) -> None:
    with on_terminal(as_json, detach):
        probed, folder = await probe_widgets.aio(target, server=server, tool=tool, output_dir=output_dir, **shared)
        for widget in probed.ui_resources:
            state = f"{widget.resource.html_length:,} characters" if widget.resource.renderable else "cannot be shown"
            say(f"{widget.tool}: {widget.resource_uri} ({state})")
        if not probed.ui_resources:
            say("No tool has a widget: none sets _meta.ui.resourceUri.")
        show_findings(probed.findings)
        show_path("Report", folder / "apps-probe.md")
    if as_json:
        print_json(probed.to_data(), folder)
