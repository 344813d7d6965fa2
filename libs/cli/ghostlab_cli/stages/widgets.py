"""What `apps-probe` and `apps-render` share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from ghostlab_cli.terminal import say
from ghostlab_formats.checks.findings import Finding, distinct
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.expansion import expand_target
from ghostlab_formats.targets.files import load_target
from ghostlab_formats.targets.target import Target

OutputOption = Annotated[Path, typer.Option("--output-dir", file_okay=False, help="Where the run's folder goes.")]


def widget_server(path: Path, server: str | None, secrets: Secrets) -> Target:
    target = expand_target(load_target(path, server), secrets)
    if not target.is_mcp:
        raise UsageError(f"{path}: this is not an MCP server, so it has no widgets.")
    return target


def show_findings(findings: Iterable[Finding]) -> None:
    for finding in distinct(findings):
        say(f"{finding.severity} {finding.kind} at {finding.place}: {finding.message}\n  Fix: {finding.fix}")
