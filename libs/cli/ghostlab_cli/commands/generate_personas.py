"""Have a model invent people who would use a server."""

from pathlib import Path

from ghostlab_cli import generating, options
from ghostlab_cli.history import DbOption, note_step
from ghostlab_cli.lab import GatewayOption
from ghostlab_cli.stages.output import show_path
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.requests.planning import WritePersonas
from ghostlab_formats.text.wording import count


async def command(
    profile: generating.ProfileFileOption,
    n: generating.CountOption = 4,
    output_dir: generating.OutputOption = Path("personas"),
    prefix: generating.PrefixOption = "",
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
    about = read_document(profile, Profile)
    written = await author.write("personas", lambda choice: WritePersonas(model=choice, profile=about, count=n))
    for persona in written.personas:
        show_path(persona.name, generating.save_under_a_new_id(output_dir, prefix, persona))
    note_step(db, "generate-personas", output_dir, count(len(written.personas), "persona"), written.usage)
