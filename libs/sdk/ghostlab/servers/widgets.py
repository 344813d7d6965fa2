"""A server's MCP Apps widgets. Each operation also returns its run's folder."""

from pathlib import Path
from typing import Unpack

from ghostlab._internal.inputs.targets import prepared
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import LabSession, open_lab
from ghostlab.jobs.job import run_folder_name
from ghostlab.options import CallOptions, Names, ServerOptions, approvals_in
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.spec import RunSettings
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.apps import AppsProbe, AppsRender, Intent
from ghostlab_formats.targets.files import load_target
from ghostlab_formats.targets.target import Target
from ghostlab_wire.v1.discovery import Access, ProbeWidgetsRequest, RenderWidgetRequest


@Operation
async def probe_widgets(
    target: Path, *, server: str | None, tool: str | None, output_dir: Path, **options: Unpack[ServerOptions]
) -> tuple[AppsProbe, Path]:
    async with open_lab(options) as lab:
        subject, timeout = _server(lab, target, server), options.get("timeout") or RunSettings().timeout
        folder = output_dir / f"{run_folder_name(subject.id)}-apps"
        request = ProbeWidgetsRequest(
            access=Access(target=subject, sandbox=await lab.plain_sandbox(), timeout=timeout), tool=tool
        )
        return (await lab.perform(request, folder)).probe, folder


@Operation
async def render_widget(
    target: Path,
    intents: list[Intent],
    arguments: JsonObject | None,
    *,
    server: str | None,
    tool: str | None,
    call: bool,
    allow_host: Names,
    output_dir: Path,
    **options: Unpack[CallOptions],
) -> tuple[AppsRender, Path]:
    async with open_lab(options) as lab:
        subject = _server(lab, target, server)
        request = RenderWidgetRequest(
            access=Access(
                target=subject,
                sandbox=await lab.plain_sandbox(SandboxConfig(allowed_hosts=allow_host or [])),
                timeout=options.get("timeout") or RunSettings().timeout,
                approvals=approvals_in(options),
            ),
            tool=tool,
            arguments=arguments,
            call=call,
            intents=intents,
        )
        folder = output_dir / f"{run_folder_name(subject.id)}-render"
        return (await lab.perform(request, folder)).render, folder


def _server(lab: LabSession, path: Path, server: str | None) -> Target:
    target = prepared(load_target(path, server), lab.secrets)
    if not target.is_mcp:
        raise UsageError(f"{path}: this is not an MCP server, so it has no widgets.")
    return target.starting_within(lab.options.get("startup_timeout"))
