"""A run from end to end: its checkpoint, the spec's `setup`, the run itself, and the teardown."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from ghostlab._internal.jobs.access import AccessFlags, target_of
from ghostlab._internal.jobs.setup import prepared
from ghostlab._internal.lab.session import LabSession
from ghostlab._internal.records.checkpoint import Checkpoint
from ghostlab._internal.records.dashboards import draw_cancelled_run
from ghostlab.frontend import frontend, warn
from ghostlab.jobs.job import Job
from ghostlab.options import USUAL_CONCURRENCY
from ghostlab_client.lab import Actions, OnEvent, Packed
from ghostlab_formats.errors import RunCancelledError, UsageError
from ghostlab_formats.jobs.setup import SetupRecord
from ghostlab_formats.reports.results import CaseResult, RunHeader
from ghostlab_formats.reports.trace import SPANS_FILE
from ghostlab_formats.text.wording import count
from ghostlab_wire.messages import Request, ResponseT

FAILURES_STAND = "That run had finished, and its failures stand. To test the target as it is now, leave out --resume."


async def run_with_setup(
    lab: LabSession,
    job: Job | None,
    request: Request[ResponseT] | Packed[ResponseT],
    home: Path,
    *,
    folder: Path | None = None,
    is_shown: bool = True,
    on_event: OnEvent | None = None,
    actions: Actions | None = None,
    complete: Callable[[SetupRecord, ResponseT], None] | None = None,
) -> ResponseT:
    """`home` gets the trace, the record of the setup, which `complete` may add to, and by default the run's files."""
    perform = partial(
        lab.perform,
        request,
        folder or home,
        is_shown=is_shown,
        spans=home / SPANS_FILE,
        label=home.name,
        on_event=on_event,
    )
    if job is None or frontend().detaches:
        return await perform(actions=actions)
    setup = AccessFlags.of(lab.options).setup_of(job)
    async with prepared(setup, home, lab.secrets, target_of(job).connection.url) as session:
        try:
            reply = await perform(actions={**session.actions(), **(actions or {})})
        finally:
            lab.is_tearing_down, came_earlier = bool(setup.teardown), lab.was_interrupted
        if complete:
            complete(session.record, reply)
    lab.is_tearing_down = False
    for step in session.record.teardown:
        if not step.ok:
            warn(f"The teardown command '{step.id}' failed: {step.error}")
    if lab.was_interrupted and not came_earlier:
        raise RunCancelledError("Interrupted.")
    return reply


@asynccontextmanager
async def checkpointed(
    lab: LabSession, home: Path, header: RunHeader, kept: list[CaseResult] | None = None
) -> AsyncIterator[OnEvent | None]:
    """Goes around `run_with_setup`, so that `review` never takes an older run for one whose setup failed.

    `kept` is None for a run that cannot be resumed.
    """
    if frontend().detaches:
        yield None
        return
    checkpoint = Checkpoint(home, header, kept or [])
    try:
        yield checkpoint.record
    except BaseException as error:
        checkpoint.save_snapshot()
        if isinstance(error, UsageError) and not checkpoint.totals:
            checkpoint.discard()
        if isinstance(error, RunCancelledError):
            await draw_cancelled_run(lab, home)
            advice = "" if kept is None else " Add --resume to run the rest."
            raise RunCancelledError(
                f"Cancelled. Kept {count(checkpoint.totals.total(), 'result')} in {home}.{advice}"
            ) from None
        raise
    checkpoint.discard()


def concurrency_for(asked: int | None, *, resets: bool, remote: bool) -> int:
    """Conversations that share a server's state go one at a time."""
    if resets and (asked or 1) > 1:
        raise UsageError(
            "`setup.reset` runs before each conversation, and would undo the work of any other that is under way. "
            "Set the concurrency to 1, or add --skip-setup."
        )
    return asked or (1 if resets or remote else USUAL_CONCURRENCY)
