"""Have a model say what a server is for, as the ground for personas and scenarios."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab_cli import generating, options
from ghostlab_cli.history import DbOption, note_step
from ghostlab_cli.lab import GatewayOption
from ghostlab_cli.stages.output import show_path
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.requests.planning import WriteProfile
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text import markdown
from ghostlab_formats.text.wording import count


async def command(
    inspect: Annotated[Path, typer.Option(help="The inspect.json of `ghostlab inspect` or `ghostlab discover`.")],
    output_dir: Annotated[Path | None, typer.Option(file_okay=False, help="By default beside inspect.json.")] = None,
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
    source = inspect / "inspect.json" if inspect.is_dir() else inspect
    inventory = read_document(source, Inventory)
    if not inventory.tools and not inventory.instructions and not inventory.resources and not inventory.prompts:
        raise UsageError(f"{source}: it lists nothing to profile. Name the inspect.json of `ghostlab inspect`.")
    written = await author.write("a profile", lambda choice: WriteProfile(model=choice, inventory=inventory))
    profile, folder = written.profile, output_dir or source.parent
    generating.write_files(folder, {"capabilities.json": profile.to_json(), "capabilities.md": _page(profile)})
    say(profile.domain_summary)
    show_path("Profile", folder / "capabilities.json")
    note_step(db, "profile", folder / "capabilities.json", count(len(profile.tools), "tool"), written.usage)


def _page(profile: Profile) -> str:
    about = {category.key: category.description for category in profile.categories}
    families = [(name, about.get(name, ""), ", ".join(tools)) for name, tools in profile.taxonomy.items()]
    workflows = [(each.name, each.description, ", ".join(each.steps)) for each in profile.workflows]
    return markdown.page(
        f"Profile: {profile.mcp}",
        markdown.escape(profile.domain_summary),
        markdown.section("Tools", markdown.table(("Family", "Purpose", "Tools"), families)),
        markdown.section("Workflows", markdown.table(("Workflow", "Purpose", "Steps"), workflows)),
        markdown.section("Mentioned, but not there", markdown.bullets(profile.gaps.missing_referenced_tools)),
    )
