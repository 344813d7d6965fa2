"""A run of the plan's cases on the spec's hosts."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from ghostlab._internal.inputs.participants import (
    ParticipantResolver,
    conversation_hosts,
    job_judging,
    job_participants,
)
from ghostlab._internal.inputs.upstream import apply_upstream_flags, save_recording, upstream_words
from ghostlab._internal.jobs.access import AccessFlags, access_to, direct_hosts, target_of
from ghostlab._internal.jobs.scope import Scope, names_in, require_known
from ghostlab._internal.jobs.staleness import attempting, what_is_tested
from ghostlab._internal.lab.lifecycle import FAILURES_STAND, checkpointed, concurrency_for, run_with_setup
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import LabSession, open_lab
from ghostlab._internal.records.checkpoint import Resumable, resumable
from ghostlab._internal.records.ci_files import Exports
from ghostlab._internal.records.rollouts import require_pdf, write_rollouts
from ghostlab._internal.records.run_report import finish_report
from ghostlab._internal.records.setting import setting_of
from ghostlab.frontend import frontend, say, warn
from ghostlab.jobs.job import Job, find_job, run_folder_name
from ghostlab.jobs.reviewing import review_basis
from ghostlab.options import AnyPath, Concurrency, Names, PlanRunOptions, as_path
from ghostlab.results import RunReport
from ghostlab.runs.history import RunHistory
from ghostlab_client.lab import Packed
from ghostlab_formats.document import fingerprint
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.selection import selected_cases
from ghostlab_formats.jobs.setup import Fingerprint
from ghostlab_formats.jobs.spec import Host
from ghostlab_formats.reports.results import RunHeader
from ghostlab_formats.text.wording import count
from ghostlab_wire.v1.planner import RunPlanRequest


@Operation
async def test(
    job: AnyPath | None = None,
    *,
    spec: AnyPath | None = None,
    plan: AnyPath | None = None,
    hosts: Names = None,
    approved_only: bool = False,
    resume: bool = False,
    concurrency: Concurrency | None = None,
    user_runner: AnyPath | None = None,
    apps_mode: bool = False,
    judge: bool | None = None,
    pdf: bool = False,
    output_dir: AnyPath | None = None,
    **options: Unpack[PlanRunOptions],
) -> RunReport:
    """Runs a job's test plan. A run in an `output_dir` of its own is never the job's latest, which `review` reads."""
    exports, scope = Exports(options), replace(Scope.of(options), hosts=names_in(hosts), approved_only=approved_only)
    chosen = find_job(spec, job)
    apply_upstream_flags(chosen.spec.sandbox, options, is_remote=target_of(chosen).is_remote)
    if resume and output_dir:
        raise UsageError("`resume` finishes a run in the job's own folder. Leave out `output_dir`.")
    if pdf:
        require_pdf()
    settings, history = chosen.spec.test, RunHistory(options.get("db"), chosen.workspace)
    judges = settings.judge if judge is None else judge
    folder = Path(output_dir or chosen.workspace / "test") / run_folder_name(chosen.spec.id)
    with nullcontext() if output_dir else attempting(chosen, "test"):
        async with open_lab(options) as lab:
            request, runners = await _request(lab, chosen, scope, as_path(plan), judges=judges)
            request.exports, request.earlier_runs = exports.names, history.earlier_runs(chosen.spec.id)
            if runners:
                resets, remote = bool(request.access.reset), request.access.target.is_remote
                request.concurrency = concurrency_for(concurrency or settings.concurrency, resets=resets, remote=remote)
                await _add_conversations(lab, chosen, request, runners, as_path(user_runner), apps_mode, judges)
            if earlier := _run_to_resume(chosen, request.header) if resume else None:
                folder, request.kept, request.superseded = earlier.folder, earlier.kept, earlier.superseded
            if frontend().detaches:
                warn(f"`ghostlab review` sees this run once you fetch it: ghostlab watch RUN --output-dir {folder}")
            async with checkpointed(lab, folder, request.header, request.kept) as record:
                packed = Packed.of(request)
                del request
                reply = await run_with_setup(lab, chosen, packed, folder, on_event=record)
        if earlier and earlier.is_finished:
            warn(FAILURES_STAND)
            reply.strict_failure = reply.strict_failure or FAILURES_STAND
        save_recording(chosen.spec.sandbox, chosen.folder, folder)
        report = finish_report(reply, chosen, folder, exports, history, scope.profile)
    if pdf:
        await write_rollouts(folder, reply.results)
    return report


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


async def _request(
    lab: LabSession, job: Job, scope: Scope, path: Path | None, *, judges: bool
) -> tuple[RunPlanRequest, list[str]]:
    """Also the hosts that have conversations to hold."""
    plan, filters, flags = job.require_plan(path), scope.filters(job.spec.test), AccessFlags.of(lab.options)
    direct, runners = _chosen_hosts(job, scope)
    selected = {case.id for case in selected_cases(plan, filters)}
    plan.cases = [case.with_files_read(job.folder) if case.id in selected else case for case in plan.cases]
    executions = [case.execution for case in plan.cases if case.id in selected]
    tested, inventory = job.spec.model_dump(mode="json", include={"target", "agent"}), job.inventory()
    header = RunHeader(
        id=job.spec.id,
        plan_generated_at=plan.generated_at,
        filters=filters,
        hosts=[host.model_dump(exclude={"roles"}) for host in [*direct, *runners]],
        fingerprint={
            **Fingerprint.of_this_machine(inventory.server_info if inventory else None).to_data(),
            **what_is_tested(job, plan, selected),
            "plan_file": job.relative(path or job.plan_path),
            "flags": [
                *flags.words(),
                *upstream_words(lab.options, is_whole_run=True),
                *scope.words(),
                *([] if judges else ["--no-judge"]),
            ],
            "inputs": fingerprint([tested, [each.to_data() for each in executions], scope.words(), judges]),
        },
        attempts=scope.attempts(job.spec.test),
    )
    rerun = job.command(
        "test", *(["--plan", str(path)] if path else []), *flags.words(), *upstream_words(lab.options), *scope.words()
    )
    request = RunPlanRequest(
        header=header,
        access=await access_to(job, flags, lab.upload, lab.secrets, rerun),
        depth=scope.depth,
        seed=scope.seed,
        basis=review_basis(job, plan, lab.options),
        direct_hosts=[host.id for host in direct],
        budget=lab.budget,
    )
    if request.basis.schemas:
        request.header.fingerprint["schemas"] = request.basis.schemas
    return request, [host.id for host in runners] if any(each.scenario for each in executions) else []


async def _add_conversations(
    lab: LabSession,
    job: Job,
    request: RunPlanRequest,
    hosts: list[str],
    user_runner: Path | None,
    apps_mode: bool,
    judges: bool,
) -> None:
    resolver, timeout = ParticipantResolver.of(lab), lab.options.get("timeout")
    by_host = request.participants_by_host = await job_participants(
        job, resolver, hosts=hosts, user_runner=user_runner, timeout=timeout, apps_mode=apps_mode or None
    )
    request.judging = await job_judging(job, resolver, judge=judges)
    settings = {host: setting_of(each, request.judging, lab.secrets) for host, each in by_host.items()}
    request.header.fingerprint["lineups"] = fingerprint(settings)


def _chosen_hosts(job: Job, scope: Scope) -> tuple[list[Host], list[Host]]:
    direct, runners = direct_hosts(job), conversation_hosts(job.spec)
    known = [host.id for host in [*direct, *runners]]
    require_known("--hosts", "host", scope.hosts, known)
    chosen = scope.hosts or known
    return [host for host in direct if host.id in chosen], [host for host in runners if host.id in chosen]
