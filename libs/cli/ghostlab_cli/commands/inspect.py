"""List what a server offers: its tools, resources and prompts."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._jobs.job import run_folder_name
from ghostlab._uploads import stage_sandbox
from ghostlab_cli.history import DbOption, RunHistory
from ghostlab_cli.lab import DetachOption, GatewayOption, open_lab
from ghostlab_cli.options import (
    JsonOption,
    SandboxOption,
    ServerOption,
    StartupTimeoutOption,
    TargetOption,
    TimeoutOption,
    refuse_when_detached,
)
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.spec import RunSettings
from ghostlab_formats.requests.discovery import Inspect
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.expansion import expand_target
from ghostlab_formats.targets.files import load_target
from ghostlab_formats.text.wording import some

MOST_TOOLS_SHOWN = 50


async def command(
    target: TargetOption,
    server: ServerOption = None,
    output_dir: Annotated[Path, typer.Option(file_okay=False, help="Where the run's folder goes.")] = Path("runs"),
    timeout: TimeoutOption = None,
    startup_timeout: StartupTimeoutOption = None,
    sandbox: SandboxOption = None,
    db: DbOption = None,
    as_json: JsonOption = False,
    gateway: GatewayOption = None,
    detach: DetachOption = False,
) -> None:
    refuse_when_detached(detach, {"--db": db})
    secrets = Secrets()
    subject = expand_target(load_target(target, server), secrets).starting_within(startup_timeout)
    if not subject.is_mcp:
        raise UsageError(f"{target}: this is not an MCP server. Use `ghostlab create` for a skill or an agent.")
    folder = output_dir / f"{run_folder_name(subject.id)}-inspect"
    async with open_lab(gateway, detach=detach) as lab:
        config = await stage_sandbox(SandboxConfig().with_backend(sandbox), Path(), lab.upload, secrets)
        request = Inspect(target=subject, sandbox=config, timeout=timeout or RunSettings().timeout)
        inventory = (await lab.run(request, folder=folder, secrets=secrets)).inventory
    RunHistory(db).record_inspection(inventory, None)
    with words_aside(as_json):
        say(inventory.offer)
        if inventory.tools:
            say(f"Tools: {some(inventory.tools_by_name(), MOST_TOOLS_SHOWN)}")
        show_path("Inventory", folder / "inspect.json")
    if as_json:
        print_json(inventory.to_data(), folder)
