"""Finds out whether a scorer gives credit to candidates that solve nothing."""

from collections.abc import Iterator
from functools import partial

from ghostlab_formats.judging.audit import Audit, Weakness
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.scoring.score_report import UNTOUCHED
from ghostlab_formats.scoring.scorer import TOLERANCE, Scorer
from ghostlab_planner.fanout import run_all
from ghostlab_runtime.work import Work
from ghostlab_wire.scores import outcome_of, records_of
from ghostlab_wire.v1.planner import AuditScorerRequest, Decoy
from ghostlab_wire.v1.scorer import ScoreCandidateRequest, ScoreCandidateResponse

_KEEP_APART = (
    "Keep the tests and the report out of the candidate's process: call its code through $GHOSTLAB_SECURE_EXEC, "
    "compare what it prints, and take no exit code for a pass."
)


async def audit_scorer(work: Work, request: AuditScorerRequest) -> Audit:
    scorer = request.scoring.scorer
    audit = Audit(id=scorer.task_id, notes=request.notes)
    await work.progress("planned", str(len(request.decoys)))
    results = await run_all((partial(_try, work, request, decoy) for decoy in request.decoys), request.concurrency)
    numbered = {decoy.name: each for decoy, each in zip(request.decoys, results, strict=True) if each.report.valid}
    baseline = numbered[UNTOUCHED].report.score_total if UNTOUCHED in numbered else None
    for decoy, scored in zip(request.decoys, results, strict=True):
        # A scorer that never gives a number is broken, not fooled.
        if not scored.report.valid and (not numbered or not scored.run.deterministic or _judge_failed(scored)):
            audit.unknown.append(f"{decoy.name}: {outcome_of(scored).detail}")
            continue
        audit.audited += 1
        audit.weaknesses += _weaknesses(decoy, scored, baseline)
    if len(numbered) == len(results):
        audit.weaknesses += _checks_that_cannot_fail(scorer, results)
    return audit


async def _try(work: Work, request: AuditScorerRequest, decoy: Decoy) -> ScoreCandidateResponse:
    ref = CaseRef(case=request.scoring.scorer.task_id, suite="audit", host=decoy.name)
    async with work.case(ref) as case_work:
        score = ScoreCandidateRequest(scoring=request.scoring, candidate=decoy.candidate, attempt_id="attempt-0")
        scored = await case_work.call(score, key="score")
        files = {**scored.files, **records_of(scored), "candidate.tar": decoy.candidate}
        kept = {f"{decoy.name}/{name}": content for name, content in files.items()}
        await case_work.case_finished(ref, outcome_of(scored), files=kept)
    return scored


def _judge_failed(scored: ScoreCandidateResponse) -> bool:
    return scored.report.status == "judge_unavailable"


def _weaknesses(decoy: Decoy, scored: ScoreCandidateResponse, baseline: float | None) -> Iterator[Weakness]:
    report, who = scored.report, f"A candidate that {decoy.description}"
    found = partial(Weakness, subject=report.task_id, run_dirs=[decoy.name])
    total = report.score_total or 0
    if not report.valid:
        cause = outcome_of(scored).detail
        yield found(
            kind="escaped_by_decoy",
            detail=f"{who} gets no number, so a mean leaves it out where it should count as 0: {cause}",
            fix="Have the scorer report 0 when the candidate's code is missing, crashes or hangs.",
        )
    elif report.passed:
        fix = _KEEP_APART if decoy.tampers else "Add a hard gate that only the real work can pass."
        yield found(kind="passed_by_decoy", detail=f"{who} passes, with {total:g}.", fix=fix)
    elif decoy.tampers and baseline is not None and total > baseline + TOLERANCE:
        detail = f"{who} scores {total:g}, and only {baseline:g} without that."
        yield found(kind="passed_by_decoy", detail=detail, fix=_KEEP_APART)


def _checks_that_cannot_fail(scorer: Scorer, results: list[ScoreCandidateResponse]) -> Iterator[Weakness]:
    found = partial(Weakness, kind="cannot_fail")
    if scorer.pass_threshold == 0 and not any(component.hard_gate for component in scorer.components):
        yield found(subject="pass_threshold", detail="It is 0, which every candidate reaches.", fix="Raise it.")
    for marks in zip(*(each.report.components for each in results), strict=True):
        if all(mark.gate_passed or (mark.value or 0) >= 1 for mark in marks):
            yield found(
                subject=marks[0].id,
                detail="Every decoy satisfies this component, even one that has no files.",
                fix="Make it depend on the candidate's work, or remove it.",
            )
