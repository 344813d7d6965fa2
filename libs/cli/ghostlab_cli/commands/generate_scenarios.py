"""Have a model write scenarios that use a server's real tools."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab_cli import generating, options
from ghostlab_cli.history import DbOption, note_step
from ghostlab_cli.lab import GatewayOption
from ghostlab_cli.stages.output import show_path
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.requests.planning import WriteScenarios
from ghostlab_formats.text.wording import count


async def command(
    profile: generating.ProfileFileOption,
    n: generating.CountOption = 3,
    output_dir: generating.OutputOption = Path("scenarios"),
    prefix: generating.PrefixOption = "",
    persona: Annotated[Path | None, typer.Option(help="A persona file. Every scenario is then this person's.")] = None,
    llm_backend: options.LlmBackendOption = None,
    model: options.ModelOption = None,
    codex_bin: options.CodexBinOption = None,
    sandbox: options.SandboxOption = None,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    gateway: GatewayOption = None,
    db: DbOption = None,
) -> None:
    author = generating.ModelFlags(llm_backend, model, codex_bin, sandbox, max_cost, max_tokens, gateway)
    generating.check_file_name("--prefix", prefix)
    about, person = read_document(profile, Profile), read_document(persona, Persona) if persona else None
    written = await author.write(
        "scenarios", lambda choice: WriteScenarios(model=choice, profile=about, count=n, persona=person)
    )
    for scenario in written.scenarios:
        show_path(f"{scenario.title} ({scenario.intent})", generating.save_under_a_new_id(output_dir, prefix, scenario))
    note_step(db, "generate-scenarios", output_dir, count(len(written.scenarios), "scenario"), written.usage)
