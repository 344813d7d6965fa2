"""Scores one candidate: checks its archive, runs the scorer, asks the judge, and adds up."""

import asyncio
import hashlib
import tempfile
import time
from pathlib import Path

from ghostlab_formats.errors import HarnessError, InterruptedWorkError, UsageError
from ghostlab_formats.scoring.score_report import JudgeRecord, ScoreReport, ScorerOutput, ScorerRun
from ghostlab_formats.scoring.scorer import Scorer
from ghostlab_formats.text.wording import count, some
from ghostlab_runtime.work import Work
from ghostlab_sandbox.trees import BadTreeError, Tree
from ghostlab_scorer.entrypoint import ScorerInputs
from ghostlab_scorer.excerpt import Excerpt, excerpt_of
from ghostlab_scorer.failures import NoScoreError
from ghostlab_scorer.redaction import redact
from ghostlab_scorer.totals import Marks, add_up, combined, repeatability
from ghostlab_wire.scores import without_a_number
from ghostlab_wire.v1.judge import JudgeCandidateRequest
from ghostlab_wire.v1.scorer import ScoreCandidateRequest, ScoreCandidateResponse

_MOST_PATHS_NAMED = 500


async def score_candidate(work: Work, request: ScoreCandidateRequest) -> ScoreCandidateResponse:
    started, record = time.perf_counter(), _opening(request)
    with tempfile.TemporaryDirectory(prefix="ghostlab-") as folder:
        inputs = ScorerInputs(work, request, record, Path(folder, "candidate.tar"), Path(folder, "package.tar"), None)
        try:
            scored = ScoreCandidateResponse(report=await _score(inputs), run=record)
        except InterruptedWorkError:
            raise
        except NoScoreError as error:
            scored = without_a_number(record, error.status, str(error))
        except (HarnessError, UsageError) as error:
            scored = without_a_number(record, "scorer_error", str(error))
    scored.report.duration_ms = round((time.perf_counter() - started) * 1000)
    scored.files = dict(inputs.logs)
    return scored


def _opening(request: ScoreCandidateRequest) -> ScorerRun:
    scoring = request.scoring
    hashes = {
        "scorer_package_sha256": scoring.package_sha256,
        "task_sha256": hashlib.sha256(scoring.task.encode()).hexdigest(),
        "candidate_sha256": request.candidate.digest,
        "image": scoring.sandbox.image,
        "seed": request.seed,
    }
    return ScorerRun(task_id=scoring.scorer.task_id, attempt_id=request.attempt_id, hashes=hashes)


async def _score(inputs: ScorerInputs) -> ScoreReport:
    work, request, scorer = inputs.work, inputs.request, inputs.request.scoring.scorer
    warnings: list[str] = []
    await work.save_blob(request.candidate, inputs.candidate)
    excerpt = await asyncio.to_thread(_make_safe, inputs)
    outputs = await _run_entrypoint(inputs, warnings) if scorer.runs_entrypoint else []
    runs: list[Marks] = [{mark.id: mark for mark in output.components} for output in outputs] or [{}]
    judge = await _ask_judge(inputs, excerpt, runs[0], warnings) if excerpt else None
    judged = {mark.id: mark for mark in judge.criteria} if judge else {}
    if judge:
        _require_judged_gates(scorer, combined(scorer, runs[0], judged))
    report, *others = [add_up(scorer, combined(scorer, marks, judged), request.attempt_id) for marks in runs]
    if others:
        report.repeatability = inputs.record.repeatability = repeatability([report, *others])
    if outputs:
        report.commands, report.warnings = outputs[0].commands, outputs[0].warnings
    report.warnings += warnings
    report.judge, report.scorer_package_sha256 = judge, request.scoring.package_sha256
    return report


def _require_judged_gates(scorer: Scorer, marks: Marks) -> None:
    """A gate that the judge forgot would count as failed, and turn the judge's fault into the candidate's 0."""
    answered = {name for name, mark in marks.items() if mark.is_answered}
    gates = {component.id for component in scorer.components if component.hard_gate}
    if forgotten := (gates & set(scorer.judge.criteria)) - answered:
        raise NoScoreError("judge_unavailable", f"The judge gave no value for the hard gate {min(forgotten)!r}.")


def _make_safe(inputs: ScorerInputs) -> Excerpt | None:
    """Replaces the candidate's archive with one of our own making. Returns what a judge, if any, is to read."""
    scoring = inputs.request.scoring
    with Tree() as tree:
        try:
            tree.add_archive(inputs.candidate)
            # A link to the fixtures would have the scorer read its own answers as the candidate's.
            tree.check_links()
        except BadTreeError as error:
            raise NoScoreError("invalid_candidate_artifact", f"The candidate cannot be used: {error}.") from None
        tree.save(inputs.candidate)
        return excerpt_of(tree, scoring.judge.prompt + scoring.task) if scoring.judge else None


async def _run_entrypoint(inputs: ScorerInputs, warnings: list[str]) -> list[ScorerOutput]:
    work, request = inputs.work, inputs.request
    await work.save_blob(request.scoring.package, inputs.package)
    if request.trace:
        inputs.trace, unreadable = await asyncio.to_thread(redact, await work.read_blob(request.trace))
        if unreadable:
            warnings.append(f"Left {count(unreadable, 'unreadable line')} out of the trace.")
    return [await inputs.run(number) for number in range(1, request.repeat + 1)]


async def _ask_judge(inputs: ScorerInputs, excerpt: Excerpt, measured: Marks, warnings: list[str]) -> JudgeRecord:
    scoring = inputs.request.scoring
    assert scoring.judge
    question = JudgeCandidateRequest(
        judge=scoring.judge,
        task=scoring.task,
        texts=excerpt.texts,
        not_shown=excerpt.not_shown[:_MOST_PATHS_NAMED],
        measured={name: mark.number for name, mark in measured.items() if name not in scoring.judge.criteria},
    )
    judged = await inputs.work.call(question, key="judge")
    inputs.record.usage = {"judge": judged.usage}
    inputs.logs |= {name: str(text) for name, text in judged.files.items()}
    if judged.error:
        raise NoScoreError("judge_unavailable", judged.error)
    if excerpt.is_cut:
        warnings.append(f"The candidate is too large for one prompt. The judge did not see {some(excerpt.not_shown)}.")
    return judged.record
