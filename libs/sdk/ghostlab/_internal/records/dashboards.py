"""Draws dashboards anew from the runs' folders."""

import os
from pathlib import Path

from ghostlab._internal.lab.session import Session
from ghostlab._internal.records.checkpoint import RESULTS
from ghostlab._internal.records.runs import FinishedRun, read_run, read_spans
from ghostlab.frontend import say, warn
from ghostlab.options import AnyPath
from ghostlab.runs.history import RunHistory
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import utf8
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.judging.verdict import Verdict
from ghostlab_formats.reports.outcome import CaseRef, Outcome
from ghostlab_formats.reports.results import Results
from ghostlab_formats.reports.trace import SPANS_FILE
from ghostlab_reporting.tally import recounted
from ghostlab_wire.v1.reporting import RecordConversationRequest, RenderDashboardRequest

_PAGE = "dashboard.html"


async def draw_dashboard(lab: Session, run: FinishedRun, db: AnyPath | None = None) -> Path:
    record = run.record()
    stage = run.folder.resolve().parent
    history = RunHistory(db, workspace=stage.parent if stage.name == "test" else None)
    history.revise(recounted(run.results), record.readiness.verdict if record.readiness else None)
    record.earlier_runs = history.earlier_runs(run.results.id, before=run.results.generated_at)
    reply = await lab.run(RenderDashboardRequest(record=await lab.upload(utf8(record.to_json()))))
    write_atomically(run.folder / _PAGE, await lab.read_blob(reply.page))
    return run.folder / _PAGE


async def draw_cancelled_run(lab: Session, folder: Path) -> None:
    """A failure here is only a warning, so that it does not hide the cancellation."""
    try:
        page = await draw_dashboard(lab, read_run(folder))
        say(f"Dashboard: {os.path.normpath(page)}")
    except GhostlabError as error:
        warn(f"warning: the dashboard was not written. {error}")


async def redraw_dashboards(
    lab: Session, folder: Path, conversation: Conversation, verdict: Verdict, outcome: Outcome
) -> list[Path]:
    """Those that show a conversation which was graded anew. A failure is only a warning, since the verdict is saved."""
    folder, pages = folder.resolve(), []
    try:
        if (folder / _PAGE).is_file():
            pages.append(await draw_dashboard(lab, await _lone_run(lab, folder, conversation, verdict, outcome)))
        for run in (folder.parent, *folder.parent.glob("*-summary")):
            results = run / RESULTS
            if (run / _PAGE).is_file() and results.is_file() and bytes(Path(folder.name)) in results.read_bytes():
                pages.append(await draw_dashboard(lab, read_run(run)))
    except GhostlabError as error:
        warn(f"warning: a dashboard still shows the earlier verdict. {error}")
    return pages


async def _lone_run(
    lab: Session, folder: Path, conversation: Conversation, verdict: Verdict, outcome: Outcome
) -> FinishedRun:
    """`ghostlab run` keeps no results.json, so its one row is made again."""
    record = RecordConversationRequest(
        ref=CaseRef(case=conversation.scenario.id),
        conversation=conversation,
        verdict=verdict,
        outcome=outcome,
        run_dir=f"../{folder.name}",
    )
    row = (await lab.run(record)).result
    spans = read_spans(folder / SPANS_FILE) if (folder / SPANS_FILE).is_file() else []
    row.trace_id = next((span.trace_id for span in spans if span.starts_a_case), "")
    return FinishedRun(folder, Results(id=conversation.target_id, results=[row]))
