"""Brings the dashboards that show a conversation up to date, after `evaluate` has graded it anew."""

from pathlib import Path

from ghostlab._jobs.checkpoint import RESULTS
from ghostlab._lab import Lab
from ghostlab._records import FinishedRun, read_spans
from ghostlab_cli.dashboard import draw_dashboard, redraw_dashboard
from ghostlab_cli.stages.output import show_path
from ghostlab_cli.terminal import warn
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.reports.results import Results
from ghostlab_formats.reports.trace import SPANS_FILE
from ghostlab_formats.requests.judging import ConversationJudged
from ghostlab_formats.requests.reporting import RecordConversation

_PAGE = "dashboard.html"


async def redraw_dashboards(lab: Lab, folder: Path, conversation: Conversation, judged: ConversationJudged) -> None:
    """A failure here is only a warning, since the verdict is saved."""
    folder = folder.resolve()
    try:
        if (folder / _PAGE).is_file():
            show_path("Dashboard", await draw_dashboard(lab, await _lone_run(lab, folder, conversation, judged)))
        for run in (folder.parent, *folder.parent.glob("*-summary")):
            results = run / RESULTS
            if (run / _PAGE).is_file() and results.is_file() and bytes(Path(folder.name)) in results.read_bytes():
                show_path("Dashboard", await redraw_dashboard(lab, run))
    except GhostlabError as error:
        warn(f"warning: a dashboard still shows the earlier verdict. {error}")


async def _lone_run(lab: Lab, folder: Path, conversation: Conversation, judged: ConversationJudged) -> FinishedRun:
    """`ghostlab run` keeps no results.json, so its one row is made again."""
    record = RecordConversation(
        ref=CaseRef(case=conversation.scenario.id),
        conversation=conversation,
        verdict=judged.verdict,
        outcome=judged.outcome,
        run_dir=f"../{folder.name}",
    )
    row = (await lab.run(record)).result
    spans = read_spans(folder / SPANS_FILE) if (folder / SPANS_FILE).is_file() else []
    row.trace_id = next((span.trace_id for span in spans if span.starts_a_case), "")
    return FinishedRun(folder, Results(id=conversation.target_id, results=[row]))
