"""Send a run's recorded calls to today's server, and show what changed.

Fields that vary between two replays are ignored. Exits 1 if a result changed. It needs no model.
"""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._jobs.access import AccessFlags, access_to, target_of
from ghostlab._jobs.job import SPEC_FILE, Job, run_folder_name
from ghostlab._jobs.template import spec_for
from ghostlab._recordings import job_of_run, recorded_cases, scripts_of, warn_of_another_subject
from ghostlab_cli import options
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.stages.output import print_json, words_aside
from ghostlab_cli.stages.running import run_prepared
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import UsageError
from ghostlab_formats.requests.discovery import ReplayCalls, ReplayedCall
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.files import load_target
from ghostlab_formats.text.wording import count, some

_RECORDED_TARGET = "target.mcp.json"


async def command(
    run_dir: Annotated[Path, typer.Argument(help="The folder of a `test` or `check` run, or of one conversation.")],
    case: Annotated[str | None, typer.Argument(help="A case's id. Without it: every case.")] = None,
    target: Annotated[Path | None, typer.Option(help="Today's server, if it is not the job's.")] = None,
    server: options.ServerOption = None,
    spec: Annotated[Path | None, typer.Option(help="The spec. By default the one that the run belongs to.")] = None,
    job: Annotated[str | None, typer.Option(help="A job's name or folder.")] = None,
    sandbox: options.SandboxOption = None,
    timeout: options.TimeoutOption = None,
    startup_timeout: options.StartupTimeoutOption = None,
    approve_mutations: options.ApproveMutationsOption = False,
    approve_destructive: options.ApproveDestructiveOption = False,
    allow_tool: options.AllowToolOption = None,
    skip_setup: options.SkipSetupOption = False,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
) -> None:
    cases = recorded_cases(run_dir, case)
    chosen = _todays_job(run_dir, job_of_run(run_dir, spec, job), target, server)
    if not target:
        warn_of_another_subject(cases, chosen)
    scripts = scripts_of(cases, target_of(chosen).id)
    if not scripts:
        raise UsageError(f"{run_dir}: it holds no recorded call of a tool, so there is nothing to replay.")
    flags = AccessFlags(
        sandbox,
        timeout,
        Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or []),
        skip_setup,
        startup_timeout=startup_timeout,
    )
    folder, secrets = chosen.workspace / "replay" / run_folder_name(chosen.spec.id), Secrets()
    replayed: dict[str, list[ReplayedCall]] = {}
    with words_aside(as_json):
        async with open_lab(gateway) as lab:
            access = await access_to(chosen, flags, lab.upload, secrets, "")
            for name, calls in scripts.items():
                request = ReplayCalls(**dict(access), calls=calls)
                replayed[name] = (await run_prepared(lab, chosen, flags, request, folder, secrets)).calls
                _show(name, replayed[name])
        every_call = [call for calls in replayed.values() for call in calls]
        compared, changed = (
            sum(not call.not_compared for call in every_call),
            sum(bool(call.changes) for call in every_call),
        )
        say(f"\n{changed} of {count(compared, 'result')} changed.")
    if as_json:
        by_case = {name: [call.to_data() for call in calls] for name, calls in replayed.items()}
        print_json({"compared": compared, "changed": changed, "cases": by_case})
    if changed or not compared:
        raise typer.Exit(1)


def _todays_job(run_dir: Path, job: Job | None, target: Path | None, server: str | None) -> Job:
    if job and not target and not server:
        if not target_of(job).is_mcp:
            raise UsageError(f"{job.path}: it has no MCP server to send calls to. Give --target FILE.")
        return job
    source = target or next(iter(sorted(run_dir.rglob(_RECORDED_TARGET))), None)
    if source is None:
        raise UsageError(f"{run_dir}: it does not say how to start the server. Give --target FILE or --spec FILE.")
    spec = spec_for(load_target(source, server))
    if job is None:
        return Job(Path(SPEC_FILE), spec)
    job.spec.target = spec.target
    return job


def _show(name: str, calls: list[ReplayedCall]) -> None:
    say(name)
    for call in calls:
        if call.not_compared:
            say(f"  unknown  {call.tool}: {call.not_compared}")
            continue
        say(
            f"  {'changed' if call.changes else 'same':8} {call.tool}"
            + (f" (varies: {some(call.ignored)})" if call.ignored else "")
        )
        for change in call.changes:
            say(f"           {change}")
