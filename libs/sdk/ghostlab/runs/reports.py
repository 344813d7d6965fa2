"""Reports on runs that have ended."""

from pathlib import Path
from typing import Unpack

from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab._internal.records.attempts import read_attempts
from ghostlab._internal.records.dashboards import draw_dashboard
from ghostlab._internal.records.runs import read_run
from ghostlab.options import AnyPath, LabOptions
from ghostlab.results import ComparisonReport
from ghostlab_formats.document import utf8
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import write_atomically, write_files
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_formats.reports.scorecard import Scorecard
from ghostlab_formats.scoring.attempts import BenchmarkScorecard, BudgetKind
from ghostlab_wire.v1.reporting import BuildScorecardRequest, CompareRunsRequest, ScoreAttemptsRequest, ScoreBudget


@Operation
async def compare(
    base: AnyPath, candidate: AnyPath, *, output: AnyPath | None = None, **options: Unpack[LabOptions]
) -> ComparisonReport:
    """Compares two runs, each a folder or a results.json. `output` gets the Markdown."""
    request = CompareRunsRequest(
        base_name=str(base),
        base=_outcomes(Path(base)),
        candidate_name=str(candidate),
        candidate=_outcomes(Path(candidate)),
    )
    async with open_lab(options) as lab:
        reply = await lab.perform(request)
    if output:
        write_atomically(Path(output), reply.markdown)
    return ComparisonReport(passed=reply.comparison.passed, comparison=reply.comparison, markdown=reply.markdown)


def _outcomes(path: Path) -> list[CaseResult]:
    """The rows without their evidence, which would only make the request large."""
    rows = read_run(path).results.results
    for row in rows:
        row.calls, row.findings = [], []
        if row.conversation:
            row.conversation.messages, row.conversation.judged = [], []
    return rows


@Operation
async def dashboard(results: Path, *, db: str | None = None, **options: Unpack[LabOptions]) -> Path:
    async with open_lab(options) as lab:
        return await draw_dashboard(lab, read_run(results), db)


@Operation
async def dataset_scorecard(
    path: Path, *, output_dir: Path | None, **options: Unpack[LabOptions]
) -> tuple[Scorecard, list[Path]]:
    """Also the files that it wrote."""
    run = read_run(path)
    if not (rows := [row for row in run.results.results if row.kind == "conversational"]):
        raise UsageError(f"{run.folder}: this run has no conversations, which are what a scorecard adds up.")
    record = RunRecord(results=run.results.model_copy(update={"results": rows}), folders=run.conversations())
    about = run.summary.model_dump(include={"version", "target"}) if run.summary else {}
    async with open_lab(options) as lab:
        reply = await lab.perform(BuildScorecardRequest(record=await lab.upload(utf8(record.to_json())), **about))
    return reply.scorecard, write_files(output_dir or run.folder, reply.files)


@Operation
async def attempts_scorecard(
    paths: list[Path], budgets: list[tuple[BudgetKind, int]], *, output_dir: Path | None, **options: Unpack[LabOptions]
) -> tuple[BenchmarkScorecard, list[Path]]:
    """Also the files that it wrote."""
    limits = [ScoreBudget(kind=kind, limit=limit) for kind, limit in budgets]
    async with open_lab(options) as lab:
        reply = await lab.perform(ScoreAttemptsRequest(attempts=read_attempts(paths), budgets=limits))
    return reply.scorecard, write_files(output_dir or (paths[0] if paths[0].is_dir() else paths[0].parent), reply.files)
