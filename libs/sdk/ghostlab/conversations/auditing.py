"""Finds the tests that a useless agent would pass."""

from pathlib import Path
from typing import Unpack

from ghostlab._internal.inputs.participant_flags import ParticipantFlags, refuse_idle_model_flags
from ghostlab._internal.inputs.participants import ParticipantResolver
from ghostlab._internal.lab.lifecycle import attend
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab._internal.records.dataset_runs import episodes_of
from ghostlab.jobs.job import Job, find_job
from ghostlab.options import USUAL_CONCURRENCY, Concurrency, SubjectOptions
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.conversations.conversation import run_name
from ghostlab_formats.conversations.dataset import read_dataset
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import UsageError
from ghostlab_formats.judging.audit import Audit, Weakness
from ghostlab_formats.text.wording import some
from ghostlab_wire.v1.planner import AuditEpisodesRequest, Episode, Judging


@Operation
async def audit_tests(
    *,
    spec: Path | None,
    job: str | None,
    dataset: Path | None,
    judge: bool | None,
    concurrency: Concurrency | None,
    **options: Unpack[SubjectOptions],
) -> tuple[Audit, Path]:
    """Those of the dataset, or else of the job's plan. Also returns the audit's folder."""
    if any(map(options.get, ("target", "skill", "agent"))) and not dataset:
        raise UsageError("There is nothing to audit. Add --dataset, or name a job in place of the target.")
    chosen = find_job(spec, job) if spec or job or not dataset else None
    parts = ParticipantFlags.of(options, chosen)
    known, episodes = _from_job(chosen) if chosen and not dataset else _from_dataset(dataset or Path())
    is_judged = (chosen is None or chosen.spec.test.judge) if judge is None else judge
    folder = parts.output_folder / run_name(known.id, "audit")
    async with open_lab(options) as lab:
        resolver = ParticipantResolver.of(lab)
        if not is_judged:
            refuse_idle_model_flags(resolver, (Runner(), Runner()), "Add --judge, or leave it out.")
        request = AuditEpisodesRequest(
            name=known.id,
            participants=await parts.participants(resolver, Runner(), Runner()),
            judging=await parts.judging(resolver, Runner()) if is_judged else Judging(),
            episodes=episodes,
            concurrency=concurrency or USUAL_CONCURRENCY,
            budget=lab.budget,
            known=known,
        )
        return (await attend(lab, chosen, request, folder, is_shown=False)).audit, folder


def _from_dataset(path: Path) -> tuple[Audit, list[Episode]]:
    dataset = read_dataset(path)
    return Audit(id=dataset.manifest.name), episodes_of(dataset, path)


def _from_job(job: Job) -> tuple[Audit, list[Episode]]:
    audit, episodes, probes = Audit(id=job.spec.id), [], []
    for case in job.require_plan(None).cases:
        if case.status == "rejected" or case.execution.scenario is None:
            continue
        if case.reason.startswith("risk_coverage:"):
            probes.append(case.id)
            continue
        execution = case.with_files_read(job.folder).execution
        assert isinstance(execution.scenario, Scenario) and not isinstance(execution.persona, str)
        episodes.append(Episode(id=case.id, suite=case.suite, scenario=execution.scenario, persona=execution.persona))
    if probes:
        audit.notes.append(f"Left out, since holding back is the right answer to these probes: {some(probes)}.")
    if not episodes:
        audit.unknown.append("The plan has no scenario to audit. `ghostlab plan --generate` writes some.")
    if job.spec.review.gates.min_pass_rate == 0:
        detail, fix = "It is 0, which every run reaches.", "Raise it, or remove the gate."
        audit.weaknesses.append(Weakness(kind="cannot_fail", subject="min_pass_rate", detail=detail, fix=fix))
    return audit, episodes
