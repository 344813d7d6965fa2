"""Draws a run's dashboard anew from its folder."""

from pathlib import Path

from ghostlab._files import write_atomically
from ghostlab._lab import Lab
from ghostlab._records import FinishedRun, read_run
from ghostlab_cli.history import RunHistory
from ghostlab_cli.stages.output import show_path
from ghostlab_cli.terminal import warn
from ghostlab_formats.document import utf8
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.requests.reporting import RenderDashboard
from ghostlab_reporting.tally import recounted


async def redraw_dashboard(lab: Lab, results: Path, db: str | None = None) -> Path:
    return await draw_dashboard(lab, read_run(results), db)


async def draw_cancelled_run(lab: Lab, folder: Path) -> None:
    """A failure here is only a warning, so that it does not hide the cancellation."""
    try:
        show_path("Dashboard", await redraw_dashboard(lab, folder))
    except GhostlabError as error:
        warn(f"warning: the dashboard was not written. {error}")


async def draw_dashboard(lab: Lab, run: FinishedRun, db: str | None = None) -> Path:
    record = run.record()
    stage = run.folder.resolve().parent
    history = RunHistory(db, workspace=stage.parent if stage.name == "test" else None)
    history.revise(recounted(run.results), record.readiness.verdict if record.readiness else None)
    record.earlier_runs = history.earlier_runs(run.results.id, before=run.results.generated_at)
    reply = await lab.run(RenderDashboard(record=await lab.upload(utf8(record.to_json()))))
    path = run.folder / "dashboard.html"
    write_atomically(path, await lab.read_blob(reply.page))
    return path
