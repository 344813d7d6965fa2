"""A test plan from the latest discovery, and the user's curation of it."""

from pathlib import Path

from ghostlab._generation import GenerationFlags, with_generation
from ghostlab._jobs.access import direct_hosts, target_of
from ghostlab._jobs.editing import save_plan
from ghostlab._jobs.job import Job
from ghostlab._jobs.skills import inventory_without_a_server
from ghostlab._lab import Lab
from ghostlab._participants import conversation_hosts
from ghostlab._uploads import stage_sandbox
from ghostlab_cli.progress import Progress
from ghostlab_cli.stages.output import show_path
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.jobs.plan import CaseStatus, Plan, scenario_digest
from ghostlab_formats.jobs.spec import PlanSummary
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.requests.planning import BuildPlan
from ghostlab_formats.security.sandbox import Backend, SandboxConfig
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.targets.samples import Samples
from ghostlab_formats.text.wording import count, some


async def build_plan(
    lab: Lab, job: Job, path: Path, flags: GenerationFlags, sandbox: Backend | None = None, *, detach: bool = False
) -> Plan:
    secrets = Secrets()
    # A generator needs none of the target's files.
    config = job.spec.sandbox.with_backend(sandbox).model_copy(
        update={"uploads": [], "workdir": SandboxConfig().workdir}
    )
    staged = await stage_sandbox(config, job.folder, lab.upload, secrets)
    request = with_generation(_request(job, path), job, secrets, flags, sandbox=staged)
    request.plan_file = path.name if detach else ""
    with Progress() as show:
        reply = await lab.run(request, folder=job.folder, spans=_spans_of_planning(job), secrets=secrets, on_event=show)
    save_plan(path, reply.plan, request.previous.to_data() if request.previous else None)
    summary = PlanSummary(
        plan_file=job.relative(path),
        generated_at=reply.plan.generated_at,
        cases=len(reply.plan.cases),
        suites=_cases_by_suite(reply.plan),
        generated_dataset=reply.generated_dataset or "",
    )
    job.update("test_plan", summary.to_data())
    if reply.generation_error:
        warn(f"warning: {reply.generation_error}")
    _show(reply.plan)
    if reply.usage.requests:
        say(f"Models: {reply.usage}")
    show_path("Plan", path)
    return reply.plan


def curate(job: Job, path: Path, choices: dict[CaseStatus, list[str]]) -> Plan:
    """No ids stand for all cases, but for those that another choice names."""
    approved, rejected = choices.get("approved"), choices.get("rejected")
    if approved == rejected == [] or set(approved or []) & set(rejected or []):
        raise UsageError("--approve and --reject name the same cases. Give each case to one of them.")
    plan = job.require_plan(path)
    before = plan.to_data()
    for status, ids in sorted(choices.items(), key=lambda choice: len(choice[1])):
        plan.curate(status, ids)
    save_plan(path, plan, before)
    for status in choices:
        say(f"{sum(case.status == status for case in plan.cases):,} of {count(len(plan.cases), 'case')} {status}")
    show_path("Plan", path)
    return plan


def require_scenarios(plan: Plan) -> None:
    if not plan.has_semantic_cases:
        raise GhostlabError(
            "The plan has no semantic or security scenario to run. Have a model write some (--model openai:NAME or "
            "anthropic:NAME, or --llm-backend with an agent CLI), or write your own under `agent.tests` in the spec."
        )


def _request(job: Job, path: Path) -> BuildPlan:
    spec, target, discovery = job.spec, target_of(job), job.latest_discovery()
    tests = spec.agent.tests if spec.agent else []
    if target.is_mcp and not discovery and not tests:
        raise UsageError(f"{job.path}: its server has not been discovered yet. Run `{job.command('discover')}`.")
    direct = [host.id for host in direct_hosts(job)]
    inventory = job.inventory() if target.is_mcp else inventory_without_a_server(job, target)
    request = BuildPlan(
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


def _refuse_to_undo_edits(job: Job, request: BuildPlan) -> None:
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


def _spans_of_planning(job: Job) -> Path:
    return job.workspace / "plan-spans.jsonl"


def _cases_by_suite(plan: Plan) -> dict[str, int]:
    return {suite: counts["cases"] for suite, counts in plan.suites.items() if counts["cases"]}


def _show(plan: Plan) -> None:
    suites = ", ".join(f"{suite} {cases:,}" for suite, cases in _cases_by_suite(plan).items())
    say(f"Planned {count(len(plan.cases), 'case')}" + (f": {suites}" if suites else ""))
    if plan.coverage.gaps:
        say(f"  Gaps: {some(plan.coverage.gaps, most=3)}")
    for note in plan.notes:
        say(f"  {note}")
