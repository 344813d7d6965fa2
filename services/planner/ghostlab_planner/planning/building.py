"""`ghostlab plan`: the plan, with conversations that a model writes first if it is asked to."""

from ghostlab_formats.agents.models import total_usage
from ghostlab_formats.conversations.dataset import MOST_GENERATED, probe_file
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import BudgetExceededError, HarnessError, InterruptedWorkError
from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.jobs.profile import Profile
from ghostlab_models import run_usage
from ghostlab_planner.generation.datasets import scenarios_or_a_note
from ghostlab_planner.pages.plan import plan_files
from ghostlab_planner.planning.assembly import assemble, basis_for
from ghostlab_planner.planning.bait import plant_bait
from ghostlab_planner.planning.basis import Basis
from ghostlab_planner.planning.seeds import probe_seeds
from ghostlab_planner.planning.written import agent_test_files
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import (
    BuildPlanRequest,
    BuildPlanResponse,
    Generated,
    GenerationOrder,
    WriteDatasetRequest,
    WriteProfileRequest,
    WriteScenariosRequest,
)


async def build(work: Work, request: BuildPlanRequest) -> BuildPlanResponse:
    basis = await basis_for(work, request)
    generated, failure = request.cached, None
    if request.generation:
        try:
            generated = await _generate(work, basis, request.generation)
        except InterruptedWorkError:
            raise
        except (HarnessError, BudgetExceededError) as error:
            failure = f"{error}{' The earlier scenarios stay in the plan.' if generated else ''}"
    plan = assemble(basis, generated)
    return BuildPlanResponse(
        plan=plan,
        generated_dataset=generated.folder if generated else request.kept_dataset,
        generation_error=failure,
        usage=total_usage(await run_usage(work)),
        files={**agent_test_files(request.tests), **(plan_files(plan, request.plan_file) if request.plan_file else {})},
    )


async def _generate(work: Work, basis: Basis, order: GenerationOrder) -> Generated:
    request = basis.request
    await work.progress("stage", f"Profiling {request.id} with {order.model.label}")
    agent = request.agent if request.target_type == "agent" else None
    profiling = WriteProfileRequest(model=order.model, prompts=order.prompts, inventory=request.inventory, agent=agent)
    about = await work.call(profiling, key="profile")
    writing = WriteDatasetRequest(
        model=order.model, prompts=order.prompts, profile=about.profile, name=request.id, shape=order.shape
    )
    written = await work.call(writing, key="dataset")
    request.notes += [*about.notes, *written.notes]
    probes = await _probes(work, basis, order, about.profile) if request.target_type == "mcp" else {}
    files = {
        "profile.json": about.profile.to_json(),
        **({"agent-profile.json": about.agent_profile.to_json()} if about.agent_profile else {}),
        **{probe_file(case_id): scenario.to_json() for case_id, scenario in probes.items()},
        **written.dataset.files(),
    }
    await work.send_files({f"{order.folder}/{name}": content for name, content in files.items()})
    return Generated(folder=order.folder, dataset=written.dataset, probes=probes)


async def _probes(work: Work, basis: Basis, order: GenerationOrder, profile: Profile) -> dict[str, Scenario]:
    seeds = list(probe_seeds(basis))[-MOST_GENERATED:]
    if not seeds:
        return {}
    briefs = [seed.execution.hint for seed in seeds]
    writing = WriteScenariosRequest(
        model=order.model, prompts=order.prompts, profile=profile, count=len(seeds), briefs=briefs
    )
    written = await scenarios_or_a_note(work, writing, key="probes")
    basis.request.notes += [f"The seeds have no scenarios yet: {note}" for note in written.notes]
    return {seed.id: _bound_to(seed, scenario) for seed, scenario in zip(seeds, written.scenarios, strict=False)}


def _bound_to(seed: Case, scenario: Scenario) -> Scenario:
    """What the seed forbids is checked with no judge."""
    forbidden = seed.execution.forbidden_tools
    scenario.id = seed.id
    scenario.expected_outcome.forbidden_tools = forbidden
    scenario.exercises = [tool for tool in scenario.exercises if tool not in forbidden]
    plant_bait(seed, scenario)
    return scenario
