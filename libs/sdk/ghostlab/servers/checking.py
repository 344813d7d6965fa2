"""A server or a skill as it is, with no job."""

from pathlib import Path
from typing import Unpack

from ghostlab._internal.inputs.models import require_model
from ghostlab._internal.inputs.participants import ParticipantResolver, participants_in_job
from ghostlab._internal.inputs.skill_folders import send_skills
from ghostlab._internal.inputs.targets import prepared
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.inputs.upstream import apply_upstream_flags, save_recording, upstream_words
from ghostlab._internal.jobs.access import AccessFlags, access_to, target_of
from ghostlab._internal.jobs.scope import Scope
from ghostlab._internal.jobs.template import spec_for
from ghostlab._internal.lab.lifecycle import checkpointed, concurrency_for, run_with_setup
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import LabSession, open_lab
from ghostlab._internal.records.ci_files import Exports
from ghostlab._internal.records.run_report import finish_report
from ghostlab.jobs.job import JOB_FILE, SPEC_FILE, Job, find_job, run_folder_name
from ghostlab.jobs.typed_target import CommandOrUrl, TypedTarget
from ghostlab.options import DIRECTORIES, AnyPath, Names, Options, PlanRunOptions, ServerOptions
from ghostlab.results import RunReport
from ghostlab.runs.history import RunHistory, history_if_asked
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.document import slug
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import relative_path
from ghostlab_formats.jobs.setup import Fingerprint
from ghostlab_formats.jobs.spec import DIRECT, RunSettings
from ghostlab_formats.reports.results import RunHeader
from ghostlab_formats.security.literals import Variables
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.files import load_target
from ghostlab_formats.targets.host_limits import HostLimits
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.targets.target import Connection, Target
from ghostlab_wire.v1.discovery import Access, CheckSkillsRequest, InspectRequest
from ghostlab_wire.v1.planner import (
    CheckConversations,
    CheckRequest,
    DatasetShape,
    GenerationOrder,
    Judging,
    ReviewSkillsRequest,
)

_CONVERSATIONS = 3
_NEED_A_MODEL = ("codex_bin", "model_timeout", "max_cost", "max_tokens")
_AFTER_DISCOVERY = ("discovery.suggest_arguments", "discovery.run_protocol_cases", "reporting.report_run")


@Operation
async def check(
    command_or_url: CommandOrUrl | None = None,
    *,
    target: AnyPath | None = None,
    server: str | None = None,
    skill: AnyPath | None = None,
    spec: AnyPath | None = None,
    job: AnyPath | None = None,
    env: dict[str, str] | Names = None,
    header: dict[str, str] | Names = None,
    transport: str | None = None,
    network: bool = False,
    directory: str | Names = None,
    output_dir: AnyPath | None = None,
    **options: Unpack[PlanRunOptions],
) -> RunReport:
    """Discovers, plans, tests and reviews an MCP server. With none named, it is that of the job in this folder.

    With `skill`, it checks the files of that skill, or of each in a folder or a plugin. `directory` is `--for`.
    """
    if skill:
        for_servers = [command_or_url, target, server, env, header, transport, network, directory, options.get("input")]
        if any(
            [
                *for_servers,
                *map(
                    options.get, ("suite", "case", "repeat", "profile", "waive", "model", "llm_backend", *_NEED_A_MODEL)
                ),
            ]
        ):
            raise UsageError("--skill checks files, so it takes no server, and none of the flags that are for one.")
        return await _check_skills(Path(skill), find_job(spec, job) if spec or job else None, output_dir, options)
    exports, flags, scope = Exports(options), AccessFlags.of(options), Scope.of(options)
    typed = TypedTarget.of(command_or_url, target, server, transport, header, env)
    chosen, has_spec = job_to_check(typed, spec, job, network=network)
    apply_upstream_flags(chosen.spec.sandbox, options, is_remote=target_of(chosen).is_remote)
    rerun = ["ghostlab", "check", *(["--spec", str(chosen.path)] if has_spec else []), *["--network"] * network]
    for name in [directory] if isinstance(directory, str) else directory or []:
        if name not in DIRECTORIES:
            raise UsageError(f"--for takes {' or '.join(DIRECTORIES)}, not '{name}'.")
        chosen.spec.host_limits.setdefault(name, HostLimits()).report = "error"
        rerun += ["--for", name]
    rerun += [
        *flags.words(),
        *upstream_words(options),
        *scope.words(),
        *typed.flags(),
        *(["--", *typed.words] if typed.words else []),
    ]
    folder = Path(output_dir or chosen.workspace / "check") / run_folder_name(chosen.spec.id)
    history, review = history_if_asked(options.get("db")), chosen.spec.review
    run = RunHeader(
        id=chosen.spec.id,
        filters=scope.filters(chosen.spec.test),
        hosts=[{"id": DIRECT, "kind": DIRECT}],
        fingerprint=Fingerprint.of_this_machine().to_data(),
        attempts=scope.attempts(chosen.spec.test),
    )
    async with open_lab(options, later=_AFTER_DISCOVERY) as lab:
        request = CheckRequest(
            header=run,
            access=await access_to(chosen, flags, lab.upload, lab.secrets, Variables().command_line(rerun)),
            depth=scope.depth,
            seed=scope.seed,
            gates=review.gates,
            baseline=review.baseline,
            host_limits=chosen.spec.host_limits,
            waived_tools=[*review.waived_tools, *(options.get("waive") or [])],
            exports=exports.names,
            spec_path=relative_path(source) if (source := chosen.path if has_spec else target) else "",
            curated=chosen.plan() if has_spec else None,
            earlier_runs=history.earlier_runs(chosen.spec.id) if history else [],
        )
        if options.get("model") or options.get("llm_backend"):
            request.conversations = await _conversations(lab, chosen, request)
        elif idle := next(filter(options.get, _NEED_A_MODEL), None):
            raise UsageError(f"--{idle.replace('_', '-')} is for conversations. Add --model, or leave it out.")
        async with checkpointed(lab, folder, run) as record:
            reply = await run_with_setup(lab, chosen, request, folder, on_event=record)
    save_recording(chosen.spec.sandbox, chosen.folder, folder)
    return finish_report(reply, chosen, folder, exports, history, scope.profile)


async def _check_skills(path: Path, job: Job | None, output_dir: AnyPath | None, options: Options) -> RunReport:
    """A job lends its baseline."""
    exports, history = Exports(options), history_if_asked(options.get("db"))
    name = slug((path if path.is_dir() else path.parent).resolve().name, "skill")
    job = job or Job(Path(SPEC_FILE), spec_for(Target(id=name, transport="skill", connection=Connection())))
    folder, run = Path(output_dir or job.workspace / "check") / run_folder_name(name), RunHeader(id=name)
    async with open_lab(options, later=("reporting.report_run",)) as lab:
        request = ReviewSkillsRequest(
            header=run,
            check=CheckSkillsRequest(folders=await send_skills(path, lab.upload), sandbox=await lab.plain_sandbox()),
            baseline=job.spec.review.baseline,
            exports=exports.names,
            earlier_runs=history.earlier_runs(name) if history else [],
        )
        reply = await run_with_setup(lab, None, request, folder)
    return finish_report(reply, job, folder, exports, history, None)


async def _conversations(lab: LabSession, job: Job, request: CheckRequest) -> CheckConversations:
    """The one model plays every role."""
    access, filters = request.access, request.header.filters
    if filters.cases or (filters.suites and "semantic" not in filters.suites):
        raise UsageError("--model adds new cases to the suite `semantic`, which this run leaves out. Drop one of them.")
    resolver, runner = ParticipantResolver.of(lab).under(job.spec), Runner(kind="builtin")
    participants = await participants_in_job(
        job, resolver, UnderTest.of_job(job), runner, runner, lab.options.get("timeout")
    )
    model = require_model(await resolver.choose(None, SandboxConfig()), "A conversation")
    shape = DatasetShape(personas=1, scenarios_per_persona=_CONVERSATIONS)
    return CheckConversations(
        generation=GenerationOrder(folder="generated", model=model, shape=shape, prompts=job.spec.prompts),
        participants=participants,
        judging=Judging(model=model),
        concurrency=concurrency_for(None, resets=bool(access.reset), remote=access.target.is_remote),
    )


def job_to_check(typed: TypedTarget, spec: AnyPath | None, name: AnyPath | None, *, network: bool) -> tuple[Job, bool]:
    """The job, and whether it has a file. A server that is named stands in for the spec's."""
    own = spec_for(typed.resolve()) if typed.is_given else None
    if not (own or spec or name or Path(JOB_FILE).exists() or Path(SPEC_FILE).exists()):
        raise UsageError("Name a server: `ghostlab check -- COMMAND ARGS`, or give a URL or --target FILE.")
    job = Job(Path(SPEC_FILE), own) if own and not (spec or name) else find_job(spec, name)
    if own:
        job.use_target_of(own)
    if not target_of(job).is_mcp:
        raise UsageError(
            f"{job.path}: this job has no server. Run `{job.command('test')}`, or `ghostlab check --skill PATH`."
        )
    if network:
        job.spec.sandbox.network = "enabled"
    return job, job.spec is not own


@Operation
async def inspect(
    target: Path, *, server: str | None, output_dir: Path, db: str | None, **options: Unpack[ServerOptions]
) -> tuple[Inventory, Path]:
    async with open_lab(options) as lab:
        subject = prepared(load_target(target, server), lab.secrets).starting_within(options.get("startup_timeout"))
        if not subject.is_mcp:
            raise UsageError(f"{target}: this is not an MCP server. Use `ghostlab create` for a skill or an agent.")
        folder, timeout = output_dir / f"{run_folder_name(subject.id)}-inspect", options.get("timeout")
        request = InspectRequest(
            access=Access(target=subject, sandbox=await lab.plain_sandbox(), timeout=timeout or RunSettings().timeout)
        )
        inventory = (await lab.perform(request, folder)).inventory
    RunHistory(db).record_inspection(inventory, None)
    return inventory, folder
