"""Write a spec, ghostlab.yaml, for the server in a target file."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._files import write_atomically
from ghostlab._jobs.job import SPEC_FILE, Job
from ghostlab._jobs.template import anchored, spec_for, spec_text, take_out_secrets
from ghostlab_cli.options import JsonOption, ServerOption, TargetOption
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.stages.settings import ask_to_export
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.security.literals import Variables
from ghostlab_formats.targets.files import load_target


def command(
    target: TargetOption,
    server: ServerOption = None,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The spec to write: .yaml or .json.")] = Path(SPEC_FILE),
    name: Annotated[str | None, typer.Option(help="The name that reports show.")] = None,
    workspace: Annotated[str, typer.Option(help="Where results go, relative to the spec.")] = ".ghostlab",
    force: Annotated[bool, typer.Option("--force", help="Overwrite the spec if it exists.")] = False,
    as_json: JsonOption = False,
) -> None:
    spec = spec_for(anchored(load_target(target, server), target, out.parent))
    spec.name, spec.source_target, spec.workspace = name or spec.id, str(target), workspace
    if out.resolve() == target.resolve():
        raise UsageError(f"{out}: --out names the target file itself. Give the spec a file of its own.")
    if out.exists() and not force:
        raise GhostlabError(f"{out} exists. Add --force to overwrite it, or name another file with --out.")
    take_out_secrets(spec, variables := Variables())
    write_atomically(out, spec_text(spec, out))
    job = Job(out, spec)
    ask_to_export(list(variables.values))
    with words_aside(as_json):
        show_path("Spec", out)
        say(f"Next: {job.command('discover')}")
    if as_json:
        print_json({"id": spec.id, "spec": str(out), "export": list(variables.values)})
