"""Puts a plan together."""

from collections.abc import Iterator

from ghostlab_formats.conversations.dataset import DatasetCase
from ghostlab_formats.document import now_iso
from ghostlab_formats.jobs.plan import Case, Plan, PlanSource
from ghostlab_formats.text.wording import count, some
from ghostlab_planner.planning.basis import Basis
from ghostlab_planner.planning.curation import curated
from ghostlab_planner.planning.protocol import protocol_cases
from ghostlab_planner.planning.seeds import probe_seeds, workflow_seeds
from ghostlab_planner.planning.templates import fault_cases, host_cases
from ghostlab_planner.planning.written import agent_cases, generated_case, with_its_probe
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import SuggestArgumentsRequest, SuggestArgumentsResponse
from ghostlab_wire.v1.planner import BuildPlanRequest, Generated


async def plan_for(work: Work, request: BuildPlanRequest) -> Plan:
    """The plan that takes no model to make."""
    return assemble(await basis_for(work, request), request.cached)


async def basis_for(work: Work, request: BuildPlanRequest) -> Basis:
    if request.target_type != "mcp":
        return Basis(request, SuggestArgumentsResponse(arguments={}, blocked={}))
    return Basis(request, await work.call(SuggestArgumentsRequest(inventory=request.inventory), key="arguments"))


def assemble(basis: Basis, generated: Generated | None) -> Plan:
    request = basis.request
    is_server = request.target_type == "mcp"
    entries = generated.dataset.manifest.cases if generated else []
    stale = _stale(basis, generated) if generated and is_server else {}
    usable = [entry for entry in entries if entry.id not in stale]
    written = [*agent_cases(request.tests), *(generated_case(generated, entry) for entry in usable if generated)]
    planned = [*_server_cases(basis, generated, usable, written), *written] if is_server else written
    kept = curated(planned, request.previous)
    plan = Plan(
        id=request.id,
        generated_at=now_iso(),
        source=PlanSource(
            contract=request.contract_path,
            target=request.inventory.target_id or request.id,
            target_type=request.target_type,
            mcp=request.contract.mcp if request.contract and is_server else None,
        ),
        notes=[*request.notes, *_notes(basis, stale, kept.rewritten)],
        set_aside=kept.set_aside,
        set_aside_scenarios=kept.set_aside_scenarios,
        cases=kept.cases,
    )
    plan.measure_coverage(tool.name for tool in basis.tools if is_server)
    return plan


def _server_cases(
    basis: Basis, generated: Generated | None, usable: list[DatasetCase], written: list[Case]
) -> Iterator[Case]:
    yield from protocol_cases(basis)
    if not any(case.suite == "semantic" for case in written):
        yield from workflow_seeds(basis)
    yield from (with_its_probe(seed, generated) for seed in probe_seeds(basis))
    wanted = [entry.scenario for entry in usable if entry.status != "rejected"]
    yield from fault_cases(basis, [generated.dataset.scenarios[stem] for stem in wanted if generated])
    yield from host_cases(basis)


def _stale(basis: Basis, generated: Generated) -> dict[str, set[str]]:
    """The dataset's cases that need tools which the server no longer has, with those tools."""
    dataset = generated.dataset
    gone = {
        case.id: set(dataset.scenarios[case.scenario].exercises) - basis.slugs.keys() for case in dataset.manifest.cases
    }
    return {case_id: tools for case_id, tools in gone.items() if tools}


def _notes(basis: Basis, stale: dict[str, set[str]], rewritten: list[str]) -> Iterator[str]:
    if rewritten:
        yield f"These scenarios were rewritten since their approval, and are proposed again: {some(rewritten)}."
    if stale:
        tools = some(sorted(set().union(*stale.values())))
        yield f"Left out {count(len(stale), 'generated scenario')}: the server has lost {tools}. Pass --regenerate."
    if basis.request.target_type == "mcp" and (unknown := [tool for tool in basis.fixtures if tool not in basis.slugs]):
        yield f"`setup.fixtures` names tools that the server does not have: {some(unknown)}."
