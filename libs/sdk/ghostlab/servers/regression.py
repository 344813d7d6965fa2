"""Keeping a server from getting worse: pinned failures, replayed calls and changed contracts."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from ghostlab._internal.diff.contracts import ContractChange, changes, has_schemas, read_contract
from ghostlab._internal.inputs.published import was_unpacked
from ghostlab._internal.jobs.access import AccessFlags, access_to, target_of
from ghostlab._internal.jobs.pinning import Pinner
from ghostlab._internal.jobs.template import spec_for
from ghostlab._internal.lab.lifecycle import run_with_setup
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab._internal.records.recordings import job_of_run, recorded_cases, scripts_of, warn_of_another_subject
from ghostlab.frontend import warn
from ghostlab.jobs.job import SPEC_FILE, Job, run_folder_name
from ghostlab.options import JobOptions
from ghostlab_formats.errors import UsageError
from ghostlab_formats.targets.files import load_target
from ghostlab_wire.v1.discovery import ReplayCallsRequest, ReplayedCall

_RECORDED_TARGET = "target.mcp.json"


@Operation
async def pin(
    run_dir: Path, case: str | None, *, spec: Path | None, job: str | None, **options: Unpack[JobOptions]
) -> tuple[list[bool], Job]:
    """For each failure, whether the job's plan now holds a case for it."""
    failures = [each for each in recorded_cases(run_dir, case) if each.failed is not False]
    if not failures:
        raise UsageError(
            f"{run_dir}: {f'{case} did not fail' if case else 'no case failed'}, so there is nothing to pin."
        )
    chosen = job_of_run(run_dir, spec, job)
    if chosen is None:
        raise UsageError("A pinned case goes in a job's plan. Make one with `ghostlab init`, or give --spec FILE.")
    warn_of_another_subject(failures, chosen)
    async with open_lab(options) as lab:
        pinner = Pinner(lab, chosen)
        return [await pinner.pin(failure) for failure in failures], chosen


@dataclass(frozen=True)
class Replay:
    cases: dict[str, list[ReplayedCall]]

    @property
    def compared(self) -> int:
        return sum(not call.not_compared for calls in self.cases.values() for call in calls)

    @property
    def changed(self) -> int:
        return sum(bool(call.changes) for calls in self.cases.values() for call in calls)


@Operation
async def replay(
    run_dir: Path,
    case: str | None,
    on_case: Callable[[str, Replay], None],
    *,
    target: Path | None,
    server: str | None,
    spec: Path | None,
    job: str | None,
    **options: Unpack[JobOptions],
) -> Replay:
    """`on_case` is told of each case as it joins the result."""
    cases = recorded_cases(run_dir, case)
    chosen = _todays_job(run_dir, job_of_run(run_dir, spec, job), target, server)
    if not target:
        warn_of_another_subject(cases, chosen)
    scripts = scripts_of(cases, target_of(chosen).id)
    if not scripts:
        raise UsageError(f"{run_dir}: it holds no recorded call of a tool, so there is nothing to replay.")
    folder, replayed = chosen.workspace / "replay" / run_folder_name(chosen.spec.id), Replay({})
    async with open_lab(options) as lab:
        access = await access_to(chosen, AccessFlags.of(options), lab.upload, lab.secrets, "")
        for name, calls in scripts.items():
            replayed.cases[name] = (
                await run_with_setup(lab, chosen, ReplayCallsRequest(access=access, calls=calls), folder)
            ).calls
            on_case(name, replayed)
    return replayed


def _todays_job(run_dir: Path, job: Job | None, target: Path | None, server: str | None) -> Job:
    if job and not target and not server:
        if not target_of(job).is_mcp:
            raise UsageError(f"{job.path}: it has no MCP server to send calls to. Give --target FILE.")
        return job
    source = target or next(iter(sorted(run_dir.rglob(_RECORDED_TARGET))), None)
    if source is None:
        raise UsageError(f"{run_dir}: it does not say how to start the server. Give --target FILE or --spec FILE.")
    spec = spec_for(found := load_target(source, server))
    if was_unpacked(found.connection):
        raise UsageError(f"{run_dir}: its server came from a bundle. Name that with --target FILE.")
    if job is None:
        return Job(Path(SPEC_FILE), spec)
    job.use_target_of(spec)
    return job


def diff(old: Path, new: Path) -> list[ContractChange]:
    """Each path is a contract.json, or the folder that holds one."""
    before, after = read_contract(old), read_contract(new)
    for path, contract in ((old, before), (new, after)):
        if not has_schemas(contract):
            warn(f"warning: {path} holds no schemas, so only parameters' names and risks are compared.")
    return changes(before, after)
