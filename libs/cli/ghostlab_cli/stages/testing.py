"""A run of the plan's cases on the spec's hosts."""

from dataclasses import dataclass, field
from pathlib import Path

from ghostlab._jobs.access import AccessFlags, access_to, direct_hosts
from ghostlab._jobs.checkpoint import Resumable, resumable
from ghostlab._jobs.job import Job
from ghostlab._jobs.scope import Scope, require_known
from ghostlab._jobs.staleness import what_is_tested
from ghostlab._lab import Lab
from ghostlab._participants import ParticipantResolver, conversation_hosts, job_judging, job_participants
from ghostlab._setting import setting_of
from ghostlab_cli.history import RunHistory
from ghostlab_cli.reports import Exports
from ghostlab_cli.stages.output import show_path, show_totals
from ghostlab_cli.stages.running import FAILURES_STAND, concurrency_for, run_checkpointed
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.agents.models import Budget
from ghostlab_formats.document import fingerprint
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.jobs.setup import Fingerprint
from ghostlab_formats.jobs.spec import Host
from ghostlab_formats.reports.results import CaseFilters, Results, RunHeader
from ghostlab_formats.requests.reporting import RunReported
from ghostlab_formats.requests.runs import RunPlan, selected_cases
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import count


@dataclass(frozen=True)
class ConversationFlags:
    user_runner: Path | None = None
    apps_mode: bool | None = None
    judge: bool | None = None
    backend: str | None = None
    model: str | None = None
    codex_bin: str | None = None
    concurrency: int | None = None
    budget: Budget = field(default_factory=Budget)

    def judges(self, job: Job) -> bool:
        return job.spec.test.judge if self.judge is None else self.judge


@dataclass(frozen=True)
class TestOptions:
    """All that the command line says about one run."""

    access: AccessFlags = field(default_factory=AccessFlags)
    scope: Scope = field(default_factory=Scope)
    conversations: ConversationFlags = field(default_factory=ConversationFlags)
    exports: Exports = field(default_factory=Exports)
    waived: list[str] = field(default_factory=list)
    plan: Path | None = None
    resume: bool = False
    db: str | None = None


async def run_plan(lab: Lab, job: Job, order: TestOptions) -> tuple[RunReported, Path]:
    secrets, folder, history = Secrets(), job.new_run_folder("test"), RunHistory(order.db, job.workspace)
    request = await _request(lab, job, order, secrets)
    request.earlier_runs = history.earlier_runs(job.spec.id)
    if earlier := _run_to_resume(job, request.header) if order.resume else None:
        folder, request.kept = earlier.folder, earlier.kept
    if order.access.detach:
        warn(f"`ghostlab review` sees this run once you fetch it: ghostlab watch RUN --output-dir {folder}")
    reply = await run_checkpointed(lab, job, order.access, request, folder, secrets)
    if earlier and earlier.is_finished:
        warn(FAILURES_STAND)
        reply.strict_failure = reply.strict_failure or FAILURES_STAND
    order.exports.write(reply.exports)
    history.record(reply.results, reply.readiness.verdict)
    show_totals(reply.results)
    show_path("Results", folder / "results.md")
    show_path("Dashboard", folder / "dashboard.html")
    return reply, folder


def _run_to_resume(job: Job, header: RunHeader) -> Resumable | None:
    earlier = resumable(job, header)
    if earlier is None:
        warn("No earlier run has this plan and these settings, so a new one starts.")
    elif earlier.would_only_repeat_a_pass:
        warn(f"{earlier.folder.name} has finished, so a new one starts.")
        return None
    else:
        say(f"Resuming {earlier.folder.name}, and keeping {count(len(earlier.kept), 'result')}.")
    return earlier


def require_conversation(results: Results) -> None:
    rows = [row for row in results.results if row.kind == "conversational" and row.suite in ("semantic", "security")]
    if not any(row.took_place and row.status != "error" and "run_dir" in row.artifacts for row in rows):
        why = f"'{rows[0].case}' was not: {rows[0].detail}" if rows else "The run has no such case."
        raise GhostlabError(f"No semantic or security conversation was held. {why}")


async def _request(lab: Lab, job: Job, order: TestOptions, secrets: Secrets) -> RunPlan:
    scope, plan = order.scope, job.require_plan(order.plan)
    filters = scope.filters(job.spec.test)
    direct, runners = _chosen_hosts(job, scope)
    _read_scenarios(plan, filters, job)
    own_plan = ["--plan", str(order.plan)] if order.plan else []
    rerun = job.command("test", *own_plan, *order.access.words(), *scope.words())
    request = RunPlan(
        header=_header(job, order, plan, filters, [*direct, *runners]),
        access=await access_to(job, order.access, lab.upload, secrets, rerun),
        depth=scope.depth,
        seed=scope.seed,
        exports=order.exports.names,
        basis=job.review_basis(plan, order.waived),
        direct_hosts=[host.id for host in direct],
        budget=order.conversations.budget,
    )
    if request.basis.schemas:
        request.header.fingerprint["schemas"] = request.basis.schemas
    if runners and any(case.execution.scenario for case in selected_cases(plan, filters)):
        flags = order.conversations
        resolver = ParticipantResolver(
            lab.upload,
            secrets,
            order.access.sandbox,
            flags.budget,
            llm_backend=flags.backend,
            model=flags.model,
            codex_bin=flags.codex_bin,
            startup_timeout=order.access.startup_timeout,
        )
        request.concurrency = concurrency_for(
            flags.concurrency or job.spec.test.concurrency,
            resets=bool(request.access.reset),
            remote=request.access.target.is_remote,
        )
        request.participants_by_host = await job_participants(
            job,
            resolver,
            hosts=[host.id for host in runners],
            user_runner=flags.user_runner,
            timeout=order.access.timeout,
            apps_mode=flags.apps_mode,
        )
        request.judging = await job_judging(job, resolver, judge=flags.judges(job))
        settings = {
            host: setting_of(participants, request.judging, secrets)
            for host, participants in request.participants_by_host.items()
        }
        request.header.fingerprint["lineups"] = fingerprint(settings)
    return request


def _chosen_hosts(job: Job, scope: Scope) -> tuple[list[Host], list[Host]]:
    direct, runners = direct_hosts(job), conversation_hosts(job.spec)
    known = [host.id for host in [*direct, *runners]]
    require_known("--hosts", "host", scope.hosts, known)
    chosen = scope.hosts or known
    return [host for host in direct if host.id in chosen], [host for host in runners if host.id in chosen]


def _read_scenarios(plan: Plan, filters: CaseFilters, job: Job) -> None:
    selected = {case.id for case in selected_cases(plan, filters)}
    plan.cases = [case.with_files_read(job.folder) if case.id in selected else case for case in plan.cases]


def _header(job: Job, order: TestOptions, plan: Plan, filters: CaseFilters, hosts: list[Host]) -> RunHeader:
    inventory = job.inventory()
    inputs = [
        job.spec.model_dump(mode="json", include={"target", "agent"}),
        [case.execution.to_data() for case in selected_cases(plan, filters)],
        order.scope.words(),
        order.conversations.judges(job),
    ]
    versions = Fingerprint.of_this_machine(inventory.server_info if inventory else None).to_data()
    tested = what_is_tested(job, plan, {case.id for case in selected_cases(plan, filters)})
    return RunHeader(
        id=job.spec.id,
        plan_generated_at=plan.generated_at,
        filters=filters,
        hosts=[host.model_dump(exclude={"roles"}) for host in hosts],
        fingerprint=versions
        | tested
        | {"plan_file": job.relative(order.plan or job.plan_path), "inputs": fingerprint(inputs)},
        attempts=order.scope.attempts(job.spec.test),
    )
