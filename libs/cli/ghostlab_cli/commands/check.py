"""Check an MCP server in one step, with no configuration and no model.

Give its command after `--`, or its URL, or --target FILE. Exits 0 if it is ready, and 1 if not.
"""

import os
from pathlib import Path
from typing import Annotated

import typer

from ghostlab._jobs.access import AccessFlags, access_to, target_of
from ghostlab._jobs.job import JOB_FILE, SPEC_FILE, Job, find_job, run_folder_name
from ghostlab._jobs.scope import Scope, names_in
from ghostlab._jobs.template import spec_for
from ghostlab._jobs.typed_target import TypedTarget
from ghostlab_cli import options
from ghostlab_cli.history import DbOption, history_if_asked
from ghostlab_cli.lab import DetachOption, GatewayOption, open_lab
from ghostlab_cli.reports import Exports, JunitOption, SarifOption, SummaryOption, show_readiness, show_waiver
from ghostlab_cli.stages.output import print_json, show_path, show_totals, words_aside
from ghostlab_cli.stages.running import run_checkpointed
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.setup import Fingerprint
from ghostlab_formats.jobs.spec import DIRECT
from ghostlab_formats.reports.results import RunHeader
from ghostlab_formats.requests.runs import Access, Check
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.literals import Variables
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.target import Target

_AFTER_DISCOVERY = ("discovery.suggest_arguments", "discovery.run_protocol_cases", "reporting.report_run")


async def command(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="URL | -- COMMAND", help="The server.", show_default=False)
    ] = None,
    target: Annotated[Path | None, typer.Option(help="A target file, or an MCP client's configuration.")] = None,
    server: options.ServerOption = None,
    spec: Annotated[Path | None, typer.Option(help="A spec: its setup, gates and baseline, and its target.")] = None,
    job: options.JobOption = None,
    env: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE for the server, or NAME for your own value.")
    ] = None,
    header: options.HeaderOption = None,
    transport: options.TransportOption = None,
    network: Annotated[bool, typer.Option("--network", help="Let the sandboxed server reach the network.")] = False,
    sandbox: options.SandboxOption = None,
    timeout: options.TimeoutOption = None,
    startup_timeout: options.StartupTimeoutOption = None,
    profile: options.ProfileOption = None,
    suite: options.SuiteOption = None,
    case: options.CaseOption = None,
    repeat: options.RepeatOption = None,
    seed: options.SeedOption = 0,
    approve_mutations: options.ApproveMutationsOption = False,
    approve_destructive: options.ApproveDestructiveOption = False,
    allow_tool: options.AllowToolOption = None,
    waive: options.WaiveOption = None,
    skip_setup: options.SkipSetupOption = False,
    output_dir: Annotated[
        Path | None, typer.Option(file_okay=False, help="Where the run's folder goes. By default .ghostlab/check.")
    ] = None,
    junit: JunitOption = None,
    sarif: SarifOption = None,
    summary: SummaryOption = None,
    db: DbOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
    detach: DetachOption = False,
) -> None:
    options.refuse_when_detached(detach, {"--junit": junit, "--sarif": sarif, "--summary": summary, "--db": db})
    exports = Exports(junit, sarif, summary)
    exports.remove_earlier()
    typed = TypedTarget(words or [], target, server, transport, header or [], env or [])
    chosen, has_spec = _job_to_check(typed.resolve() if typed.is_given else None, spec, job)
    if network:
        chosen.spec.sandbox.network = "enabled"
    approvals = Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or [])
    flags = AccessFlags(sandbox, timeout, approvals, skip_setup, detach, startup_timeout=startup_timeout)
    scope = Scope(profile, names_in(suite), case or [], repeat=repeat, seed=seed)
    secrets = Secrets()
    rerun = [
        "ghostlab",
        "check",
        *(["--spec", str(chosen.path)] if has_spec else []),
        *(["--network"] if network else []),
    ]
    rerun += [*flags.words(), *scope.words(), *typed.flags(), *(["--", *words] if words else [])]
    folder = (output_dir or chosen.workspace / "check") / run_folder_name(chosen.spec.id)
    history = history_if_asked(db)
    with words_aside(as_json, detach):
        async with open_lab(gateway, detach=detach, later=_AFTER_DISCOVERY) as lab:
            access = await access_to(chosen, flags, lab.upload, secrets, Variables().command_line(rerun))
            request = _request(chosen, scope, access)
            request.waived_tools = [*chosen.spec.review.waived_tools, *(waive or [])]
            request.exports = exports.names
            request.spec_path = os.path.relpath(chosen.path) if has_spec else str(target or "")
            request.curated = chosen.plan() if has_spec else None
            request.earlier_runs = history.earlier_runs(chosen.spec.id) if history else []
            reply = await run_checkpointed(lab, chosen, flags, request, folder, secrets)
        exports.write(reply.exports)
        if history:
            history.record(reply.results, reply.readiness.verdict)
        show_totals(reply.results)
        show_readiness(reply.readiness)
        show_path("Report", folder / "readiness.md")
        show_path("Dashboard", folder / "dashboard.html")
        show_waiver(reply.readiness)
    if as_json:
        print_json(reply.readiness.to_data() | {"totals": reply.results.totals}, folder)
    if reply.readiness.verdict != "ready":
        raise typer.Exit(1)


def _job_to_check(target: Target | None, spec: Path | None, name: str | None) -> tuple[Job, bool]:
    """The job, and whether it has a file. A target on the command line stands in for the spec's."""
    if not spec and not name:
        if target:
            return Job(Path(SPEC_FILE), spec_for(target)), False
        if not Path(JOB_FILE).exists() and not Path(SPEC_FILE).exists():
            raise UsageError("Name a server: `ghostlab check -- COMMAND ARGS`, or give a URL or --target FILE.")
    job = find_job(spec, name)
    if target:
        job.spec.target = spec_for(target).target
    if not target_of(job).is_mcp:
        raise UsageError(
            f"{job.path}: `check` is for MCP servers. Run `{job.command('test')}` for a skill or an agent."
        )
    return job, True


def _request(job: Job, scope: Scope, access: Access) -> Check:
    header = RunHeader(
        id=job.spec.id,
        filters=scope.filters(job.spec.test),
        hosts=[{"id": DIRECT, "kind": DIRECT}],
        fingerprint=Fingerprint.of_this_machine().to_data(),
        attempts=scope.attempts(job.spec.test),
    )
    return Check(
        header=header,
        access=access,
        depth=scope.depth,
        seed=scope.seed,
        gates=job.spec.review.gates,
        baseline=job.spec.review.baseline,
        host_limits=job.spec.host_limits,
    )
