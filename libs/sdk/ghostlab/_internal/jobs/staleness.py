"""Whether a run's results still speak for the job as it is now."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from ghostlab._internal.inputs.agents import skill_file
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.records.sources import changed, digest_of, programs_in, skill_files
from ghostlab.jobs.job import Job
from ghostlab_formats.document import JsonObject, fingerprint, now_iso
from ghostlab_formats.errors import GhostlabError, RunCancelledError, UsageError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.reports.results import Results
from ghostlab_formats.targets.target import Target
from ghostlab_formats.text.wording import some

JobStage = Literal["discover", "plan", "test"]

_AGAINST_THE_TARGET: tuple[JobStage, ...] = ("discover", "test")


def what_is_tested(job: Job, plan: Plan | None, cases: Collection[str]) -> JsonObject:
    """For a run's `fingerprint`: digests, each under the name by which a report would call it."""
    spec, under_test = job.spec, UnderTest.of_job(job)
    referenced = [host.config_ref for host in spec.hosts]
    referenced += [server.config_ref for server in spec.agent.inputs.mcps] if spec.agent else []
    settings = {
        "the target": fingerprint([spec.target and spec.target.model_dump(exclude_defaults=True), spec.sandbox.image]),
        "the agent": fingerprint(spec.agent and spec.agent.model_dump(exclude={"tests"}, exclude_defaults=True)),
        **_address(under_test),
        **{path: digest_of(job.folder / Path(path).expanduser()) for path in referenced if path},
        **({"the cases": _digest_of_cases(job, plan, cases)} if plan else {}),
    }
    return {"settings": settings, "sources": _sources(job, under_test)}


def changed_parts(job: Job, plan: Plan | None, results: Results) -> list[str]:
    """A run that did not finish lacks rows, so it cannot tell whether its cases have changed."""
    if "settings" not in results.fingerprint:
        return []
    now = what_is_tested(job, None if results.partial else plan, {row.case for row in results.results})
    return [name for part in now for name in changed(results.fingerprint.get(part, {}), now[part])]


def changes_since(job: Job, plan: Plan | None, results: Results) -> list[str]:
    names = changed_parts(job, plan, results)
    return [f"Changed since these results were made: {some(names)}. Run `ghostlab test`."] if names else []


@contextmanager
def attempting(job: Job, stage: JobStage) -> Iterator[None]:
    """Leaves a mark unless the stage ends, so that `review` does not go by an earlier run however this one fails."""
    began = now_iso()
    _leave_mark(job, stage, began)
    try:
        yield
    except GhostlabError as error:
        _leave_mark(job, stage, began, "" if isinstance(error, RunCancelledError) else str(error))
        raise
    for ended in _AGAINST_THE_TARGET if stage == "test" else [stage]:
        _mark(job, ended).unlink(missing_ok=True)


def note_failure(job: Job, stage: JobStage, failure: str) -> None:
    """For a stage that ended, and did only part of its work."""
    _leave_mark(job, stage, now_iso(), failure)


def last_failure(job: Job, stage: JobStage) -> str:
    """Why the stage's latest attempt failed. Blank if it did not."""
    return _read_mark(job, stage)[1]


def failures_since(job: Job, results: Results) -> list[str]:
    later = [stage for stage in _AGAINST_THE_TARGET if _read_mark(job, stage)[0] > results.generated_at]
    return [f"A `ghostlab {stage}` after these results failed, or has not ended. Run it again." for stage in later]


def _leave_mark(job: Job, stage: JobStage, time: str, failure: str = "") -> None:
    if job.workspace.is_dir():
        write_atomically(_mark(job, stage), f"{time}\n{failure}")


def _read_mark(job: Job, stage: JobStage) -> tuple[str, str]:
    with suppress(FileNotFoundError):
        time, _, failure = _mark(job, stage).read_text(encoding="utf-8", errors="replace").partition("\n")
        return time, failure
    return "", ""


def _mark(job: Job, stage: JobStage) -> Path:
    return job.workspace / f".unfinished-{stage}-{fingerprint(job.spec.id)[:12]}"


def _address(under_test: UnderTest) -> dict[str, str]:
    """Where a URL's variables lead, if they are set here. Its login and query are left out, as keys come and go."""
    url = os.path.expandvars(under_test.main.connection.url) if under_test.main else ""
    place = re.sub(r"//[^/]*@", "//", url.partition("?")[0])
    return {"the target's address": fingerprint(place)} if place and "$" not in place else {}


def _digest_of_cases(job: Job, plan: Plan, ids: Collection[str]) -> str:
    try:
        cases = [case.with_files_read(job.folder) for case in plan.cases if case.id in ids]
    except UsageError:
        return "unreadable"
    return fingerprint({case.id: case.execution.model_dump(mode="json", exclude_defaults=True) for case in cases})


def _sources(job: Job, under_test: UnderTest) -> dict[str, str]:
    servers: list[Target] = [under_test.target_of(server) for server in under_test.agent.inputs.mcps]
    commands = [(each.connection.argv, each.connection.cwd) for each in servers]
    commands += [(each.command, each.cwd or "") for each in job.spec.setup.commands]
    sources: dict[str, str] = {}
    for argv, cwd in commands:
        sources |= programs_in(argv, *([job.folder / Path(cwd).expanduser()] if cwd else [job.folder, Path()]))
    for path in filter(None, (each.connection.published for each in servers)):
        sources[path] = digest_of(job.folder / Path(path).expanduser())
    for skill in under_test.agent.inputs.skills:
        with suppress(UsageError):
            files = skill_files(skill_file(Path(skill.path)))
            sources |= {job.relative(path): digest for path, digest in files.items()}
    return sources
