"""A request inside the spec's `setup`, with progress on the terminal and a checkpoint on disk."""

from collections.abc import Callable
from pathlib import Path

from ghostlab import Event
from ghostlab._jobs.access import AccessFlags, target_of
from ghostlab._jobs.checkpoint import Checkpoint
from ghostlab._jobs.job import Job
from ghostlab._jobs.setup import SetupSession, prepared
from ghostlab._lab import Lab
from ghostlab_cli.dashboard import draw_cancelled_run
from ghostlab_cli.progress import Progress
from ghostlab_cli.terminal import warn
from ghostlab_formats.errors import RunCancelledError, UsageError
from ghostlab_formats.jobs.setup import Fingerprint
from ghostlab_formats.request import ReplyT, Request
from ghostlab_formats.requests.discovery import Discovered
from ghostlab_formats.requests.reporting import RunReported
from ghostlab_formats.requests.runs import Run, RunPlan
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import count

USUAL_CONCURRENCY = 4
FAILURES_STAND = "That run had finished, and its failures stand. To test the target as it is now, leave out --resume."


async def run_prepared(
    lab: Lab,
    job: Job,
    flags: AccessFlags,
    request: Request[ReplyT],
    folder: Path,
    secrets: Secrets,
    on_event: Callable[[Event], None] = lambda _: None,
) -> ReplyT:
    if flags.detach:
        return await lab.run(request, folder=folder, secrets=secrets)
    async with prepared(flags.setup_of(job), folder, secrets, target_of(job).connection.url) as session:
        with Progress() as show:

            def record_and_show(event: Event) -> None:
                on_event(event)
                show(event)

            reply = await lab.run(
                request, folder=folder, secrets=secrets, on_event=record_and_show, actions=session.actions()
            )
        if isinstance(reply, Discovered):
            session.record.reset = reply.reset
            session.record.fingerprint = Fingerprint.of_this_machine(reply.inventory.server_info)
    warn_of_failed_teardown(session)
    return reply


async def run_checkpointed(
    lab: Lab, job: Job, flags: AccessFlags, request: Run, folder: Path, secrets: Secrets
) -> RunReported:
    """The checkpoint comes before the setup, so that `review` never takes an older run for one that failed to start."""
    if flags.detach:
        return await run_prepared(lab, job, flags, request, folder, secrets)
    checkpoint = Checkpoint(folder, request.header, request.kept if isinstance(request, RunPlan) else [])
    try:
        reply = await run_prepared(lab, job, flags, request, folder, secrets, checkpoint.record)
    except BaseException as error:
        checkpoint.save_snapshot()
        if isinstance(error, UsageError) and not checkpoint.rows:
            checkpoint.discard()
        if isinstance(error, RunCancelledError):
            await draw_cancelled_run(lab, folder)
            advice = " Add --resume to run the rest." if isinstance(request, RunPlan) else ""
            raise RunCancelledError(
                f"Cancelled. Kept {count(len(checkpoint.rows), 'result')} in {folder}.{advice}"
            ) from None
        raise
    checkpoint.discard()
    return reply


def concurrency_for(asked: int | None, *, resets: bool, remote: bool) -> int:
    """Conversations that share a server's state go one at a time."""
    if resets and (asked or 1) > 1:
        raise UsageError(
            "`setup.reset` runs before each conversation, and would undo the work of any other that is under way. "
            "Set the concurrency to 1, or add --skip-setup."
        )
    return asked or (1 if resets or remote else USUAL_CONCURRENCY)


def warn_of_failed_teardown(session: SetupSession) -> None:
    for step in session.record.teardown:
        if not step.ok:
            warn(f"The teardown command '{step.id}' failed: {step.error}")
