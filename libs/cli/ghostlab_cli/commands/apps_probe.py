"""Read a server's MCP Apps widgets, and check what they declare."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._jobs.job import run_folder_name
from ghostlab._uploads import stage_sandbox
from ghostlab_cli.lab import DetachOption, GatewayOption, open_lab
from ghostlab_cli.options import (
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
from ghostlab_formats.jobs.spec import RunSettings
from ghostlab_formats.requests.apps import ProbeWidgets
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import Secrets


async def command(
    target: TargetOption,
    server: ServerOption = None,
    tool: Annotated[str | None, typer.Option(help="Probe only this tool's widget.")] = None,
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
    folder = output_dir / f"{run_folder_name(subject.id)}-apps"
    async with open_lab(gateway, detach=detach) as lab:
        config = await stage_sandbox(SandboxConfig().with_backend(sandbox), Path(), lab.upload, secrets)
        request = ProbeWidgets(target=subject, sandbox=config, timeout=timeout or RunSettings().timeout, tool=tool)
        probed = (await lab.run(request, folder=folder, secrets=secrets)).probe
    with words_aside(as_json):
        for widget in probed.ui_resources:
            state = f"{widget.resource.html_length:,} characters" if widget.resource.renderable else "cannot be shown"
            say(f"{widget.tool}: {widget.resource_uri} ({state})")
        if not probed.ui_resources:
            say("No tool has a widget: none sets _meta.ui.resourceUri.")
        show_findings(probed.findings)
        show_path("Report", folder / "apps-probe.md")
    if as_json:
        print_json(probed.to_data(), folder)
