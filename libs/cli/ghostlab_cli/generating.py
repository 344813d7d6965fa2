"""What the commands that have a model write something share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from ghostlab._files import write_atomically
from ghostlab._models import budget_of, choose_model, require_model, warn_of_idle_flags
from ghostlab._uploads import stage_sandbox
from ghostlab_cli.lab import open_lab
from ghostlab_cli.progress import Progress
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import UsageError
from ghostlab_formats.ids import unused_id
from ghostlab_formats.request import Request
from ghostlab_formats.requests.planning import MOST_GENERATED, Written
from ghostlab_formats.security.sandbox import Backend, SandboxConfig
from ghostlab_formats.security.secrets import Secrets

WrittenT = TypeVar("WrittenT", bound=Written)

ProfileFileOption = Annotated[Path, typer.Option("--profile", help="The capabilities.json of `ghostlab profile`.")]
CountOption = Annotated[int, typer.Option("--n", min=1, max=MOST_GENERATED, help="How many to write.")]
OutputOption = Annotated[Path, typer.Option("--output-dir", file_okay=False, help="Where the files go.")]
PrefixOption = Annotated[str, typer.Option("--prefix", help="Put this before each id and file name.")]


@dataclass(frozen=True)
class ModelFlags:
    """The flags that choose a model, and the lab that reaches it."""

    backend: str | None
    model: str | None
    codex_bin: str | None
    sandbox: Backend | None
    max_cost: float | None
    max_tokens: int | None
    gateway: str | None

    async def write(self, what: str, request_for: Callable[[ModelChoice], Request[WrittenT]]) -> WrittenT:
        secrets, budget = Secrets(), budget_of(self.max_cost, self.max_tokens)
        chosen = choose_model(secrets, backend=self.backend, model=self.model, codex_bin=self.codex_bin, budget=budget)
        choice = require_model(chosen, f"Writing {what}")
        warn_of_idle_flags(choice, self.backend, self.codex_bin, self.sandbox)
        async with open_lab(self.gateway) as lab:
            if choice.is_cli:
                config = SandboxConfig().with_backend(self.sandbox)
                choice.sandbox = await stage_sandbox(config, Path(), lab.upload, secrets)
            with Progress() as show:
                written = await lab.run(request_for(choice), secrets=secrets, on_event=show)
        for note in written.notes:
            warn(f"warning: {note}")
        say(f"Models: {written.usage}")
        return written


def check_file_name(flag: str, name: str) -> None:
    if "/" in name or "\\" in name or name in (".", ".."):
        raise UsageError(f"{flag} becomes part of a file's name, so it cannot be a path. Use --output-dir for that.")


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, content in files.items():
        write_atomically(folder / name, content)


def save_under_a_new_id(folder: Path, prefix: str, document: Persona | Scenario) -> Path:
    """A file that is there may have been edited, so it is never replaced."""
    separator = "" if not prefix or prefix.endswith(("-", "_", ".")) else "-"
    document.id = unused_id(prefix + separator + document.id, {path.stem for path in folder.glob("*.json")})
    path = folder / f"{document.id}.json"
    write_atomically(path, document.to_json())
    return path
