"""The files that a run, a review and a dataset run leave behind."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import PurePosixPath
from posixpath import normpath

from ghostlab_formats.blob import Files
from ghostlab_formats.reports.readiness import Readiness
from ghostlab_formats.reports.results import CaseResult, RunHeader
from ghostlab_formats.reports.scorecard import DatasetRow, DatasetSummary
from ghostlab_reporting.pages.junit import junit_xml
from ghostlab_reporting.pages.readiness import job_summary, readiness_page
from ghostlab_reporting.pages.results import results_page, summary_page, variance_files
from ghostlab_reporting.pages.sarif import sarif_log
from ghostlab_reporting.review.evidence import RunEvidence, with_baseline
from ghostlab_reporting.review.strict import strict_failure
from ghostlab_reporting.review.verdict import review
from ghostlab_reporting.tally import recounted, tally
from ghostlab_wire.v1.reporting import (
    ExportFormat,
    ReportRunRequest,
    ReportRunResponse,
    ReviewRunRequest,
    ReviewRunResponse,
    SummarizeDatasetRequest,
    SummarizeDatasetResponse,
)


def report_run(request: ReportRunRequest) -> ReportRunResponse:
    results = tally(request.header, with_baseline(request.rows, request.basis), partial=request.partial)
    evidence = RunEvidence(request.basis, results)
    readiness = review(results.id, evidence)
    files: Files = {"results.md": results_page(results)}
    return ReportRunResponse(
        results=results,
        readiness=readiness,
        strict_failure=strict_failure(evidence, readiness),
        exports=_exports(request.exports, readiness, evidence),
        files=files | variance_files(results.variance) | _readiness_files(readiness),
    )


def review_run(request: ReviewRunRequest) -> ReviewRunResponse:
    evidence = RunEvidence(request.basis, request.results and recounted(request.results))
    readiness = review(request.id, evidence)
    exports = _exports(request.exports, readiness, evidence)
    return ReviewRunResponse(readiness=readiness, exports=exports, files=_readiness_files(readiness))


def summarize_dataset(request: SummarizeDatasetRequest) -> SummarizeDatasetResponse:
    results = tally(RunHeader(id=request.dataset), request.rows)
    summary = DatasetSummary(
        dataset=request.dataset,
        seed=request.seed,
        version=version("ghostlab-platform"),
        target=request.target,
        created=results.generated_at,
        is_subset=request.is_subset,
        totals=results.totals,
        pass_rate=results.pass_rate,
        pass_rate_interval=results.pass_rate_interval,
        coverage=results.coverage,
        usage=results.usage,
        variance=results.variance,
        results=[_dataset_row(row, request.folder) for row in request.rows],
    )
    files: Files = {"summary.md": summary_page(summary)}
    return SummarizeDatasetResponse(summary=summary, files=files | variance_files(summary.variance))


def _readiness_files(readiness: Readiness) -> Files:
    return {"readiness.json": readiness.to_json(), "readiness.md": readiness_page(readiness)}


def _exports(wanted: Sequence[ExportFormat], readiness: Readiness, evidence: RunEvidence) -> dict[ExportFormat, str]:
    writers: dict[ExportFormat, Callable[[], str]] = {
        "junit": lambda: junit_xml(readiness, evidence.rows),
        "sarif": lambda: sarif_log(readiness, evidence.basis.spec_path),
        "summary": lambda: job_summary(readiness, evidence.results),
    }
    return {name: writers[name]() for name in wanted}


def _dataset_row(result: CaseResult, folder: str) -> DatasetRow:
    never_held = "skipped" if result.status == "skip" else "backend_unavailable"
    run_dir = result.artifacts.get("run_dir")
    row = DatasetRow(
        case=result.case,
        status="target_failed" if result.failed else never_held,
        attempt=result.attempt,
        run_dir=normpath(PurePosixPath(folder, run_dir)) if run_dir else "",
        result=result,
    )
    if held := result.conversation:
        row = row.model_copy(update=held.model_dump(include={"persona", "scenario", "intent", "status", "turns"}))
        row.verdict, row.gates = held.verdict, held.gates if held.verdict else None
    return row
