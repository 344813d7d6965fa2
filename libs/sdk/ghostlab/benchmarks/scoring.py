"""Scoring what agents leave with hidden scorers, and auditing such a scorer."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from ghostlab._internal.inputs.benchmark import ATTEMPTS_FOLDER, Schedule, read_tasks
from ghostlab._internal.inputs.decoys import decoys_for
from ghostlab._internal.inputs.participants import ParticipantResolver
from ghostlab._internal.inputs.scorers import read_scoring, upload_tree
from ghostlab._internal.inputs.workspaces import Folder, filters_of
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab._internal.records.attempts import read_attempts
from ghostlab.frontend import say, warn
from ghostlab.options import (
    USUAL_CONCURRENCY,
    AgentOptions,
    AnyPath,
    BudgetOptions,
    Concurrency,
    Repeat,
    Seconds,
    SubjectOptions,
    as_path,
)
from ghostlab.results import Score
from ghostlab_client.lab import Lab
from ghostlab_formats.agents.workspace import WorkspaceFilters
from ghostlab_formats.blob import Blob
from ghostlab_formats.conversations.conversation import run_name
from ghostlab_formats.document import JsonObject, utf8
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.judging.audit import Audit
from ghostlab_formats.parsing.reader import read_data, read_document, read_text
from ghostlab_formats.scoring.attempts import BenchmarkScorecard, BudgetKind
from ghostlab_formats.scoring.benchmark import BenchmarkAttempt, BenchmarkTask
from ghostlab_formats.scoring.score_report import SCORER_RUN_FILE, ScorerRun
from ghostlab_formats.scoring.scorer import ScorerTask
from ghostlab_formats.text.wording import count
from ghostlab_sandbox.guest.filters import is_left_out
from ghostlab_sandbox.trees import BadTreeError, Tree
from ghostlab_wire.scores import outcome_of, without_a_number
from ghostlab_wire.v1.planner import AuditScorerRequest, RunBenchmarkRequest
from ghostlab_wire.v1.reporting import ScoreAttemptsRequest, ScoreBudget
from ghostlab_wire.v1.scorer import ScoreCandidateRequest, Scoring

LARGEST_TRACE = 256 * 2**20
_NO_WORKSPACE = "The decoys started from no files, which misses most weak spots. Give --workspace."


@Operation
async def score(
    task: AnyPath,
    scorer: AnyPath,
    candidate: AnyPath,
    output: AnyPath,
    *,
    trace: AnyPath | None = None,
    resources: AnyPath | None = None,
    run_dir: AnyPath | None = None,
    attempt_id: str | None = None,
    seed: int = 0,
    repeat: Repeat = 1,
    judge_model: str | None = None,
    keep_sandbox: bool = False,
    **options: Unpack[BudgetOptions],
) -> Score:
    """Scores a candidate workspace, and writes the report to `output`. What cannot be scored gets a report too."""
    task, scorer, output = Path(task), Path(scorer), Path(output)
    folder = Path(run_dir or output.parent)
    events, used = read_text(Path(trace), max_bytes=LARGEST_TRACE) if trace else None, _resources(as_path(resources))
    run = ScorerRun(task_id=_task_id(task), attempt_id=attempt_id or f"attempt-{int(time.time())}")
    async with open_lab(options) as lab:
        try:
            resolver = replace(ParticipantResolver.of(lab), model=judge_model)
            scoring = await read_scoring(task, scorer, resolver, keep=keep_sandbox)
            run.hashes["scorer_package_sha256"] = scoring.package_sha256
            archive = await _send_candidate(lab, Path(candidate), scorer)
        except BadTreeError as error:
            scored = without_a_number(run, "invalid_candidate_artifact", f"{candidate}: {error}.")
        except UsageError as error:
            scored = without_a_number(run, "scorer_error", str(error))
        else:
            for_the_entrypoint = {"trace": trace, "resources": resources, "keep-sandbox": keep_sandbox}
            _refuse_idle_flags(scoring, repeat, judge_model, [flag for flag, on in for_the_entrypoint.items() if on])
            request = ScoreCandidateRequest(
                scoring=scoring,
                candidate=archive,
                attempt_id=run.attempt_id,
                seed=seed,
                trace=None if events is None else await lab.upload(utf8(events)),
                resources=used,
                repeat=repeat,
            )
            scored = await lab.perform(request, folder)
    write_atomically(folder / SCORER_RUN_FILE, scored.run.to_json())
    write_atomically(output, scored.report.to_json())
    return Score(detail=outcome_of(scored).detail, report=scored.report, run=scored.run)


@Operation
async def benchmark(
    tasks: list[Path],
    agents: list[Path],
    output_dir: Path,
    budgets: list[tuple[BudgetKind, int]],
    *,
    seeds: Repeat,
    resume: bool,
    concurrency: Concurrency,
    timeout: Seconds | None,
    judge_model: str | None,
    **options: Unpack[AgentOptions],
) -> tuple[BenchmarkScorecard, int]:
    """Also how many attempts have no number through no fault of their agent."""
    folders = read_tasks(tasks)
    score_budgets = [ScoreBudget(kind=kind, limit=limit) for kind, limit in budgets]
    if not resume and (output_dir / ATTEMPTS_FOLDER).exists():
        raise UsageError(f"{output_dir} holds attempts already. Add --resume, or choose another --output-dir.")
    if any(output_dir.resolve().is_relative_to(task.workspace.path) for task in folders):
        raise UsageError(f"--output-dir {output_dir} is inside a workspace, which must not change. Choose another.")
    async with open_lab(options) as lab:
        judges = replace(ParticipantResolver.of(lab), model=judge_model)
        schedule = Schedule(ParticipantResolver.of(lab), judges, output_dir, seeds, timeout)
        await schedule.add(folders, agents)
        if judge_model and schedule.pairings and not any(each.scoring.judge for each in schedule.pairings):
            warn("warning: no scorer that is to run has a judge, so --judge-model changes nothing.")
        if schedule.kept:
            say(f"Keeping {count(len(schedule.kept), 'finished attempt')}.")
        request = RunBenchmarkRequest(
            pairings=schedule.pairings,
            kept=schedule.kept,
            concurrency=concurrency,
            budget=lab.budget,
            score_budgets=score_budgets,
        )
        finished = await lab.perform(request, output_dir, is_shown=True)
        if not (problems := await asyncio.to_thread(schedule.verify_exports)):
            return finished.scorecard, finished.unfinished
        warn("\n".join(f"warning: {problem}" for problem in problems))
        attempts = [*schedule.kept, *read_attempts(list(schedule.records))]
        scored = await lab.run(ScoreAttemptsRequest(attempts=attempts, budgets=score_budgets), folder=output_dir)
    return scored.scorecard, sum(not read_document(file, BenchmarkAttempt).is_final for file in schedule.records)


@Operation
async def audit_scorer(
    task: Path,
    scorer: Path,
    *,
    workspace: Path | None,
    concurrency: Concurrency | None,
    **options: Unpack[SubjectOptions],
) -> tuple[Audit, Path]:
    """The audit, and the folder that holds it."""
    async with open_lab(options) as lab:
        resolver = ParticipantResolver.of(lab)
        scoring, definition = await read_scoring(task, scorer, resolver), read_document(task, BenchmarkTask)
        if not scoring.judge and (resolver.model or resolver.llm_backend or resolver.codex_bin):
            raise UsageError(
                f"{scorer} has no judge, so a model has no part in its audit. Leave out the model's flags."
            )
        start = workspace or task.parent / definition.workspace
        folder = Folder(start, filters_of(definition, task)) if workspace or start.is_dir() else None
        request = AuditScorerRequest(
            scoring=scoring,
            decoys=await decoys_for(scoring.scorer, folder, lab.upload),
            concurrency=concurrency or USUAL_CONCURRENCY,
            notes=[] if folder else [_NO_WORKSPACE],
        )
        run_dir = Path(options.get("output_dir") or "runs") / run_name(definition.task_id, "audit")
        return (await lab.perform(request, run_dir)).audit, run_dir


def _task_id(task: Path) -> str:
    """A task that cannot be read gets a report too, which says why."""
    with suppress(UsageError):
        return read_document(task, ScorerTask).task_id
    return "unknown"


def _resources(path: Path | None) -> JsonObject | None:
    if not isinstance(data := read_data(path) if path else None, dict | None):
        raise UsageError(f'{path}: --resources must hold an object, such as {{"wall_time_ms": 1200}}.')
    return data


def _refuse_idle_flags(scoring: Scoring, repeat: int, judge_model: str | None, for_the_entrypoint: list[str]) -> None:
    if repeat > 1 and not scoring.scorer.runs_entrypoint:
        raise UsageError("--repeat runs the scorer's entrypoint again, and mode `judge` runs none. Leave it out.")
    for flag in [] if scoring.scorer.runs_entrypoint else for_the_entrypoint:
        warn(f"warning: mode `judge` runs no entrypoint, so --{flag} changes nothing.")
    if judge_model and not scoring.judge:
        warn("warning: this scorer has no judge, so --judge-model changes nothing.")


async def _send_candidate(lab: Lab, candidate: Path, scorer: Path) -> Blob:
    if scorer.resolve().is_relative_to(candidate.resolve()):
        raise BadTreeError("it holds the scorer, which neither its code nor a judge may see")
    try:
        if not candidate.is_dir():
            candidate.open("rb").close()
            return await lab.upload(candidate)
        with Tree() as tree:
            excludes = WorkspaceFilters().excludes
            tree.add_folder(candidate, lambda path: is_left_out(path, excludes, []))
            return await upload_tree(tree, lab.upload)
    except OSError as error:
        raise BadTreeError(f"{error.strerror}" if error.filename == str(candidate) else str(error)) from None
