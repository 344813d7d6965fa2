"""A test plan from the latest discovery, and the user's curation of it."""

from pathlib import Path
from typing import Unpack

from ghostlab._internal.inputs.participants import conversation_hosts
from ghostlab._internal.inputs.uploads import stage_sandbox
from ghostlab._internal.jobs.access import direct_hosts, target_of
from ghostlab._internal.jobs.generation import GenerationFlags, with_generation
from ghostlab._internal.jobs.skills import inventory_without_a_server
from ghostlab._internal.jobs.staleness import attempting, note_failure
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab.frontend import frontend, warn
from ghostlab.jobs.editing import save_plan
from ghostlab.jobs.job import Job, find_job
from ghostlab.options import AnyPath, HowMany, ModelOptions
from ghostlab.results import PlanReport
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.plan import CaseStatus, scenario_digest
from ghostlab_formats.jobs.spec import PlanSummary
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.targets.samples import Samples
from ghostlab_wire.v1.planner import BuildPlanRequest


@Operation
async def plan(
    job: AnyPath | None = None,
    *,
    spec: AnyPath | None = None,
    out: AnyPath | None = None,
    generate: bool | None = None,
    regenerate: bool = False,
    personas: HowMany | None = None,
    scenarios_per_persona: HowMany | None = None,
    seed: int | None = None,
    **options: Unpack[ModelOptions],
) -> PlanReport:
    """Writes a job's test plan. A model, if there is one, adds personas and scenarios."""
    chosen = find_job(spec, job)
    path = Path(out or chosen.plan_path)
    # A generator needs none of the target's files.
    config = chosen.spec.sandbox.with_backend(options.get("sandbox")).model_copy(
        update={"uploads": [], "upstream": None, "workdir": SandboxConfig().workdir}
    )
    with attempting(chosen, "plan"):
        async with open_lab(options) as lab:
            flags = GenerationFlags(
                generate=generate,
                regenerate=regenerate,
                personas=personas,
                scenarios_per_persona=scenarios_per_persona,
                backend=options.get("llm_backend"),
                model=options.get("model"),
                codex_bin=options.get("codex_bin"),
                seed=seed,
                budget=lab.budget,
                timeout=options.get("model_timeout"),
            )
            staged = await stage_sandbox(config, chosen.folder, lab.upload, lab.secrets)
            request = with_generation(_request(chosen, path), chosen, lab.secrets, flags, sandbox=staged)
            request.plan_file = path.name if frontend().detaches else ""
            reply = await lab.perform(
                request, chosen.folder, is_shown=True, spans=chosen.workspace / "plan-spans.jsonl"
            )
    save_plan(path, reply.plan, request.previous.to_data() if request.previous else None)
    report = PlanReport(path=path, job=chosen, plan=reply.plan, usage=reply.usage)
    is_generated = request.generation and not reply.generation_error
    summary = PlanSummary(
        plan_file=chosen.relative(path),
        generated_at=reply.plan.generated_at,
        cases=len(reply.plan.cases),
        suites=report.cases_by_suite,
        generated_dataset=reply.generated_dataset or "",
        generated_for=chosen.spec.generation.size if is_generated else chosen.spec.test_plan.generated_for,
    )
    chosen.update("test_plan", summary.to_data())
    if reply.generation_error:
        note_failure(chosen, "plan", reply.generation_error)
        warn(f"warning: {reply.generation_error}")
    return report


def curate(job: Job, choices: dict[CaseStatus, list[str]], path: Path | None = None) -> PlanReport:
    """No ids stand for all cases, but for those that another choice names."""
    approved, rejected = choices.get("approved"), choices.get("rejected")
    if approved == rejected == [] or set(approved or []) & set(rejected or []):
        raise UsageError("--approve and --reject name the same cases. Give each case to one of them.")
    report = PlanReport(path=path or job.plan_path, job=job, plan=job.require_plan(path))
    before = report.plan.to_data()
    for status, ids in sorted(choices.items(), key=lambda choice: len(choice[1])):
        report.plan.curate(status, ids)
    save_plan(report.path, report.plan, before)
    return report


def _request(job: Job, path: Path) -> BuildPlanRequest:
    spec, target, discovery = job.spec, target_of(job), job.latest_discovery()
    tests = spec.agent.tests if spec.agent else []
    if target.is_mcp and not discovery and not tests:
        raise UsageError(f"{job.path}: its server has not been discovered yet. Run `{job.command('discover')}`.")
    direct = [host.id for host in direct_hosts(job)]
    inventory = job.inventory() if target.is_mcp else inventory_without_a_server(job, target)
    request = BuildPlanRequest(
        id=spec.id,
        target_type="mcp" if target.is_mcp else target.transport,
        inventory=inventory or Inventory(),
        contract=job.contract(),
        contract_path=job.relative(discovery / "contract.json") if discovery else "",
        fixtures=spec.setup.fixtures,
        hosts=[*direct, *(host.id for host in conversation_hosts(spec))],
        direct_hosts=direct,
        agent=spec.agent,
        tests=tests,
        previous=job.plan(path),
    )
    _refuse_to_undo_edits(job, request)
    if discovery and (discovery / "samples.json").exists():
        request.samples = read_document(discovery / "samples.json", Samples)
    return request


def _refuse_to_undo_edits(job: Job, request: BuildPlanRequest) -> None:
    """The planner writes a scenario file for each of an agent's tests, over the one that it wrote before."""
    current = {scenario_digest(test.scenario()) for test in request.tests}
    for case in request.previous.cases if request.previous else []:
        written, name = case.execution.digest.partition("/")[0], case.execution.scenario
        is_there = written and isinstance(name, str) and (job.folder / name).exists()
        if is_there and not case.is_the_users_own:
            file = job.folder / str(name)
            if scenario_digest(read_document(file, Scenario)) not in {written, *current}:
                raise UsageError(
                    f"{file} was edited, and planning would write it anew from `agent.tests` in {job.path}. "
                    "Make the change there, and delete the file."
                )
