"""Whether a plan gets new generated scenarios, those of last time, or none."""

from dataclasses import dataclass
from pathlib import Path

from ghostlab._internal.inputs.models import HOW_TO_CHOOSE, choose_model, require_model
from ghostlab.jobs.job import Job, run_folder_name
from ghostlab_formats.agents.models import Budget
from ghostlab_formats.conversations.dataset import MANIFEST_FILE, probe_file, read_dataset
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.parsing.validation import parse_document
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import Secrets
from ghostlab_wire.v1.planner import BuildPlanRequest, DatasetShape, Generated, GenerationOrder


@dataclass(frozen=True, kw_only=True)
class GenerationFlags:
    """None is a flag that was not given."""

    generate: bool | None = None
    regenerate: bool = False
    personas: int | None = None
    scenarios_per_persona: int | None = None
    seed: int | None = None
    backend: str | None = None
    model: str | None = None
    codex_bin: str | None = None
    budget: Budget | None = None
    timeout: float | None = None

    @property
    def shape(self) -> dict[str, int]:
        given = {"personas": self.personas, "scenarios_per_persona": self.scenarios_per_persona, "seed": self.seed}
        return {key: value for key, value in given.items() if value is not None}


def with_generation(
    request: BuildPlanRequest,
    job: Job,
    secrets: Secrets,
    flags: GenerationFlags,
    *,
    sandbox: SandboxConfig | None = None,
) -> BuildPlanRequest:
    settings, earlier = job.spec.generation, job.spec.test_plan.generated_dataset
    if flags.generate is False:
        if flags.regenerate or flags.shape:
            raise UsageError("--no-generate rules out --regenerate, --personas and --scenarios-per-persona. Drop one.")
        return request.model_copy(update={"kept_dataset": earlier or None})
    regenerate = flags.regenerate or settings.regenerate
    cached = _cached(job, earlier, may_be_broken=regenerate)
    if cached and not regenerate and not job.spec.asks_for_other_scenarios and _fits(cached, flags):
        note = f"The generated scenarios are those of {cached.folder}. Pass --regenerate for new ones."
        return request.model_copy(update={"cached": cached, "notes": [note]})
    model = choose_model(
        secrets,
        backend=flags.backend or settings.backend,
        model=flags.model or settings.model,
        codex_bin=flags.codex_bin or settings.codex_bin,
        sandbox=sandbox,
        budget=flags.budget,
        endpoint=settings.endpoint,
        timeout=flags.timeout,
    )
    if model is None and not (flags.generate or flags.regenerate):
        note = f"No model is configured, so no scenarios were generated. For that, {HOW_TO_CHOOSE}."
        return request.model_copy(update={"cached": cached, "notes": [note]})
    shape = settings.size | flags.shape
    order = GenerationOrder(
        folder=job.relative(job.workspace / "generated" / run_folder_name(job.spec.id)),
        model=require_model(model, "Generating scenarios"),
        shape=parse_document(shape, DatasetShape, "generation"),
        prompts=job.spec.prompts,
    )
    return request.model_copy(update={"cached": cached, "generation": order})


def _cached(job: Job, name: str, *, may_be_broken: bool) -> Generated | None:
    folder = job.folder / name
    if not name or not (folder / MANIFEST_FILE).is_file():
        return None
    try:
        probes = {path.stem: read_document(path, Scenario) for path in sorted(folder.glob(probe_file("*")))}
        return Generated(folder=Path(name).as_posix(), dataset=read_dataset(folder), probes=probes)
    except UsageError as error:
        if may_be_broken:
            return None
        raise UsageError(f"{error}\nOr pass --regenerate for new scenarios.") from None


def _fits(cached: Generated, flags: GenerationFlags) -> bool:
    manifest = cached.dataset.manifest
    shape = {"personas": manifest.n_personas, "scenarios_per_persona": manifest.scenarios_per_persona}
    return flags.shape.items() <= (shape | {"seed": manifest.seed}).items()
