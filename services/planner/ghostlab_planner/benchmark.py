"""Runs a benchmark's attempts, each in a trace of its own, and has them added up."""

from functools import partial

from ghostlab_formats.agents.artifact_record import EVENTS_FILE, ArtifactRecord
from ghostlab_formats.agents.models import Budget, Usage, total_usage
from ghostlab_formats.blob import Blob, Files
from ghostlab_formats.document import utf8
from ghostlab_formats.errors import HarnessError, InterruptedWorkError, UsageError
from ghostlab_formats.reports.outcome import CaseRef, Outcome
from ghostlab_formats.scoring.attempts import ATTEMPT_FILE, Attempt, AttemptReport, Tokens
from ghostlab_formats.scoring.benchmark import CANDIDATE_FILE, SEED_VARIABLE, BenchmarkAttempt
from ghostlab_formats.scoring.score_report import REPORT_FILE
from ghostlab_models import budget_reached
from ghostlab_models.spending import start_from
from ghostlab_planner.fanout import run_all
from ghostlab_runtime.work import Work
from ghostlab_wire.participants import stagings_of
from ghostlab_wire.scores import outcome_of, records_of
from ghostlab_wire.v1.conversation import RunArtifactRequest
from ghostlab_wire.v1.planner import AgentOnTask, DueAttempt, RunBenchmarkRequest, RunBenchmarkResponse
from ghostlab_wire.v1.reporting import ScoreAttemptsRequest
from ghostlab_wire.v1.scorer import ScoreCandidateRequest

# An agent that crashes or runs out of time is scored on what it left. To drop it would raise its mean.
_AGENTS_OWN_DOING = ("completed", "timed_out", "agent_error", "export_failed")


async def run_benchmark(work: Work, request: RunBenchmarkRequest) -> RunBenchmarkResponse:
    due = [(pairing, each) for pairing in request.pairings for each in pairing.due]
    if len(due) > (most := work.settings.max_cases):
        raise UsageError(f"The benchmark would have {len(due):,} attempts, and the limit is {most:,}.")
    paid_for = [*request.kept, *(each.attempt for _, each in due if each.candidate)]
    await start_from(work, ({"agent": _usage_of(attempt)} for attempt in paid_for))
    await work.progress("planned", str(len(due)))
    # Seed by seed, so that a run that is cut short has treated all agents alike.
    due.sort(key=lambda pair: pair[1].attempt.seed)
    finished = await run_all((partial(_attempt, work, *pair, request.budget) for pair in due), request.concurrency)
    attempts = [*request.kept, *(Attempt.model_validate(each.to_data()) for each in finished)]
    scored = await work.call(ScoreAttemptsRequest(attempts=attempts, budgets=request.score_budgets), key="scorecard")
    unfinished = sum(not attempt.is_final for attempt in finished)
    return RunBenchmarkResponse(scorecard=scored.scorecard, unfinished=unfinished, files=scored.files)


def _usage_of(attempt: Attempt) -> Usage:
    return Usage(requests=1, input_tokens=round(attempt.spent("tokens") or 0), cost_usd=attempt.cost_usd or 0)


async def _attempt(work: Work, pairing: AgentOnTask, due: DueAttempt, budget: Budget) -> BenchmarkAttempt:
    attempt = due.attempt
    ref = CaseRef(case=attempt.task_id, suite="benchmark", host=attempt.agent_id, attempt=attempt.seed + 1)
    if (stored := await work.finished_case(ref)) is not None:
        return BenchmarkAttempt.model_validate(stored)
    files: Files = {}
    async with work.case(ref) as case_work:
        try:
            if reason := await budget_reached(work, budget):
                attempt.status, outcome = "not_started", Outcome(status="skip", detail=f"Not started: {reason}.")
            else:
                failure = None if due.candidate else await _let_agent_work(case_work, pairing, due)
                outcome = failure or await _score(case_work, pairing, due, files)
        except InterruptedWorkError:
            raise
        except HarnessError as error:
            attempt.status, outcome = "harness_error", _lost(str(error))
        attempt.detail = outcome.detail
        await case_work.case_finished(ref, outcome, document=attempt, files=_in_folder(due, files))
    return attempt


async def _let_agent_work(work: Work, pairing: AgentOnTask, due: DueAttempt) -> Outcome | None:
    """Gives `due` its candidate, or returns why there is none to score."""
    attempt, produced = due.attempt, await work.call(_seeded(pairing.run, due.attempt.seed), key="agent")
    record, candidate = produced.record, produced.files.get(CANDIDATE_FILE)
    _note_spending(attempt, record)
    attempt.agent_status, outcome = record.status, None
    if record.status == "needs_approval":
        attempt.status, outcome = record.status, Outcome(status="skip", detail=record.cause)
    elif record.status not in _AGENTS_OWN_DOING:
        attempt.status, outcome = record.status, _lost(f"{record.status}: {record.cause}")
    elif exposed := [used for used in record.sandboxes.values() if "private_files" not in used.guarantees]:
        detail = f"In the sandbox `{exposed[0].backend}` the agent could read the scorers. Name another with --sandbox."
        attempt.status, outcome = "sandbox_error", _lost(detail)
    elif isinstance(candidate, Blob):
        attempt.candidate_sha256, due.candidate = candidate.digest, candidate
        due.trace = await work.put_blob(utf8(work.scrub(str(produced.files[EVENTS_FILE]))))
    else:
        attempt.status = "invalid_candidate_artifact"
        outcome = Outcome(status="error", owner="agent", detail=record.export_error)
    # The agent's work is the costly part, so it reaches the user's disk before any scoring.
    await work.send_files(_in_folder(due, produced.files))
    return outcome


async def _score(work: Work, pairing: AgentOnTask, due: DueAttempt, files: Files) -> Outcome:
    attempt = due.attempt
    assert due.candidate
    request = ScoreCandidateRequest(
        scoring=pairing.scoring,
        candidate=due.candidate,
        attempt_id=attempt.attempt_id,
        seed=attempt.seed,
        trace=due.trace,
        resources=attempt.model_dump(mode="json", include={"tokens", "wall_time_ms"}),
    )
    scored = await work.call(request, key="score")
    report = scored.report
    files.update({**scored.files, **records_of(scored)})
    attempt.status, attempt.score, attempt.passed = report.status, report.score_total, report.passed
    attempt.valid, attempt.score_report = report.valid, REPORT_FILE
    attempt.report = AttemptReport.model_validate(report.to_data())
    return outcome_of(scored)


def _seeded(run: RunArtifactRequest, seed: int) -> RunArtifactRequest:
    run = run.model_copy(deep=True)
    for staged in stagings_of(run.participants):
        staged.env[SEED_VARIABLE] = str(seed)
    return run


def _note_spending(attempt: BenchmarkAttempt, record: ArtifactRecord) -> None:
    attempt.wall_time_ms = record.turn_ms
    if (used := total_usage(record.usage)).requests:
        fresh = max(used.input_tokens - used.cached_tokens, 0)
        attempt.tokens = Tokens(input=fresh, output=used.output_tokens, cached=used.cached_tokens)
        attempt.cost_usd = used.cost_usd


def _in_folder(due: DueAttempt, files: Files) -> Files:
    """The record goes last: once it is there, so is all that it speaks of."""
    record = due.attempt.model_copy(update={"report": None}).to_json()
    return {f"{due.folder}/{name}": content for name, content in (files | {ATTEMPT_FILE: record}).items()}


def _lost(detail: str) -> Outcome:
    return Outcome(status="harness_error", owner="harness", detail=detail)
