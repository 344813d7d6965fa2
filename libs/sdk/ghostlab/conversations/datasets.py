"""Having a model write profiles, personas, scenarios and datasets, and reviewing what it wrote."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar, Unpack

from ghostlab._internal.inputs.models import require_model, warn_of_idle_flags
from ghostlab._internal.inputs.participants import ParticipantResolver
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab._internal.records.dataset_review import review, review_files, summary
from ghostlab.frontend import say, warn
from ghostlab.jobs.editing import replace_section
from ghostlab.options import HowMany, Options, RecordedModelOptions
from ghostlab.runs.history import note_step
from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.conversations.dataset import (
    MANIFEST_FILE,
    Dataset,
    DatasetStatus,
    manifest_path,
    persona_stems,
    read_dataset,
)
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import JsonObject, slug
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import write_atomically, write_files
from ghostlab_formats.ids import first_repeated, unused_id
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.parsing.reader import read_data, read_document
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text import markdown
from ghostlab_formats.text.wording import count
from ghostlab_wire.messages import Request
from ghostlab_wire.v1.planner import (
    DatasetShape,
    WriteDatasetRequest,
    WriteDatasetResponse,
    WritePersonasRequest,
    WritePersonasResponse,
    WriteProfileRequest,
    WriteProfileResponse,
    WriteScenariosRequest,
    WriteScenariosResponse,
)

WrittenT = TypeVar(
    "WrittenT", WriteProfileResponse, WritePersonasResponse, WriteScenariosResponse, WriteDatasetResponse
)


@Operation
async def write_profile(
    inspect: Path, *, output_dir: Path | None, **options: Unpack[RecordedModelOptions]
) -> tuple[Profile, Path]:
    source = inspect / "inspect.json" if inspect.is_dir() else inspect
    inventory = read_document(source, Inventory)
    if not inventory.tools and not inventory.instructions and not inventory.resources and not inventory.prompts:
        raise UsageError(f"{source}: it lists nothing to profile. Name the inspect.json of `ghostlab inspect`.")
    written = await _write(options, "a profile", lambda model: WriteProfileRequest(model=model, inventory=inventory))
    profile = written.profile
    files = {"capabilities.json": profile.to_json(), "capabilities.md": _page(profile)}
    path, _ = write_files(output_dir or source.parent, files)
    note_step(options.get("db"), "profile", path, count(len(profile.tools), "tool"), written.usage)
    return profile, path


@Operation
async def write_personas(
    profile: Path, *, n: HowMany, output_dir: Path, prefix: str, **options: Unpack[RecordedModelOptions]
) -> dict[Path, Persona]:
    check_file_name("--prefix", prefix)
    about = read_document(profile, Profile)
    written = await _write(options, "personas", lambda model: WritePersonasRequest(model=model, profile=about, count=n))
    saved = {_save_under_a_new_id(output_dir, prefix, persona): persona for persona in written.personas}
    note_step(options.get("db"), "generate-personas", output_dir, count(len(saved), "persona"), written.usage)
    return saved


@Operation
async def write_scenarios(
    profile: Path,
    *,
    n: HowMany,
    output_dir: Path,
    prefix: str,
    persona: Path | None,
    **options: Unpack[RecordedModelOptions],
) -> dict[Path, Scenario]:
    check_file_name("--prefix", prefix)
    about, person = read_document(profile, Profile), read_document(persona, Persona) if persona else None
    written = await _write(
        options, "scenarios", lambda model: WriteScenariosRequest(model=model, profile=about, count=n, persona=person)
    )
    saved = {_save_under_a_new_id(output_dir, prefix, scenario): scenario for scenario in written.scenarios}
    note_step(options.get("db"), "generate-scenarios", output_dir, count(len(saved), "scenario"), written.usage)
    return saved


@Operation
async def write_dataset(
    profile: Path,
    *,
    personas: HowMany | None,
    scenarios_per_persona: HowMany | None,
    seed: int,
    name: str,
    output_dir: Path,
    force: bool,
    **options: Unpack[RecordedModelOptions],
) -> tuple[Dataset, Path]:
    check_file_name("--name", name)
    about, usual = read_document(profile, Profile), DatasetShape()
    name = name or slug(about.mcp.rpartition("@")[0] or about.mcp, empty="dataset")
    folder = free_for_a_dataset(output_dir / name, force=force)
    shape = DatasetShape(
        personas=personas or usual.personas,
        scenarios_per_persona=scenarios_per_persona or usual.scenarios_per_persona,
        seed=seed,
    )
    written = await _write(
        options, "a dataset", lambda model: WriteDatasetRequest(model=model, profile=about, name=name, shape=shape)
    )
    dataset = written.dataset
    write_files(folder, dataset.files())
    note_step(options.get("db"), "generate-dataset", folder, count(len(dataset.manifest.cases), "case"), written.usage)
    return dataset, folder


class DatasetReview(NamedTuple):
    report: JsonObject
    summary: list[str]
    page: Path


def review_dataset(
    dataset: Path, choices: dict[DatasetStatus, list[str]], profile: Path | None, db: str | None
) -> DatasetReview:
    source, loaded = manifest_path(dataset), read_dataset(dataset)
    about = read_document(profile, Profile) if profile else None
    if choices:
        _curate(loaded, choices)
        _save_statuses(loaded, source)
    report = review(loaded, about, persona_stems(source.parent))
    write_files(source.parent, review_files(report))
    note_step(db, "review-dataset", source.parent, summary(report)[0])
    return DatasetReview(report, summary(report), source.with_name("review.md"))


def free_for_a_dataset(folder: Path, *, force: bool) -> Path:
    if (folder / MANIFEST_FILE).exists() and not force:
        raise UsageError(f"{folder} holds a dataset already. Give another --name, or pass --force to replace it.")
    return folder


def check_file_name(flag: str, name: str) -> None:
    if "/" in name or "\\" in name or name in (".", ".."):
        raise UsageError(f"{flag} becomes part of a file's name, so it cannot be a path. Use --output-dir for that.")


async def _write(options: Options, what: str, request_for: Callable[[ModelChoice], Request[WrittenT]]) -> WrittenT:
    async with open_lab(options) as lab:
        resolver = ParticipantResolver.of(lab)
        choice = require_model(await resolver.choose(None, SandboxConfig()), f"Writing {what}")
        warn_of_idle_flags(choice, resolver.llm_backend, resolver.codex_bin, resolver.backend)
        written = await lab.perform(request_for(choice), is_shown=True)
    for note in written.notes:
        warn(f"warning: {note}")
    say(f"Models: {written.usage}")
    return written


def _save_under_a_new_id(folder: Path, prefix: str, document: Persona | Scenario) -> Path:
    """A file that is there may have been edited, so it is never replaced."""
    separator = "" if not prefix or prefix.endswith(("-", "_", ".")) else "-"
    document.id = unused_id(prefix + separator + document.id, {path.stem for path in folder.glob("*.json")})
    path = folder / f"{document.id}.json"
    write_atomically(path, document.to_json())
    return path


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


def _curate(dataset: Dataset, choices: dict[DatasetStatus, list[str]]) -> None:
    """A flag with no ids goes first, so that `--approve --reject a` approves all the rest."""
    if contested := first_repeated(case for ids in choices.values() for case in set(ids) or ["every case"]):
        raise UsageError(f"Two of --approve, --reject and --needs-edit name {contested}. Give each case one status.")
    for status, ids in sorted(choices.items(), key=lambda choice: bool(choice[1])):
        dataset.curate(status, ids)


def _save_statuses(dataset: Dataset, source: Path) -> None:
    """Into the data as it was written, so that the user's own keys, comments and format stay."""
    data = read_data(source)
    for written, case in zip(data["cases"], dataset.manifest.cases, strict=True):
        written["status"] = case.status
    replace_section(source, "cases", data["cases"])
