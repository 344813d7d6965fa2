"""Write a spec, ghostlab.yaml, for the server in a target file."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab.jobs.creating import write_spec
from ghostlab.jobs.job import SPEC_FILE
from ghostlab_cli.options import InputOption, JsonOption, ServerOption, TargetOption
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.settings import ask_to_export
from ghostlab_cli.terminal import say


def command(
    target: TargetOption,
    server: ServerOption = None,
    inputs: InputOption = None,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The spec to write: .yaml or .json.")] = Path(SPEC_FILE),
    name: Annotated[str | None, typer.Option(help="The name that reports show.")] = None,
    workspace: Annotated[str, typer.Option(help="Where results go, relative to the spec.")] = ".ghostlab",
    force: Annotated[bool, typer.Option("--force", help="Overwrite the spec if it exists.")] = False,
    as_json: JsonOption = False,
) -> None:
    job, variables = write_spec(target, server, out, name=name, workspace=workspace, force=force, inputs=inputs or [])
    ask_to_export(variables)
    with on_terminal(as_json):
        show_path("Spec", out)
        say(f"Next: {job.command('discover')}")
    if as_json:
        print_json({"id": job.spec.id, "spec": str(out), "export": variables})
