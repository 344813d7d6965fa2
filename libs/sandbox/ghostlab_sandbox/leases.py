"""Getting sandboxes from the broker, and giving them back."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from ghostlab_formats.errors import HarnessError, InterruptedWorkError, error_of_kind
from ghostlab_formats.files import temporary_path
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, Program, SandboxConfig, SandboxNeed, SandboxRecord
from ghostlab_runtime import tracing
from ghostlab_runtime.work import Work
from ghostlab_sandbox.attachment import Attachment
from ghostlab_sandbox.routes import Route, route_to
from ghostlab_sandbox.sandbox import Sandbox
from ghostlab_wire.v1.sandbox_pb2 import LeaseRequest, LeaseResponse, SandboxOpening

LEASE_SUBJECT = "sandbox-broker.lease"
_ANSWER_SECONDS = 20
_RESTART_SECONDS = 60


@asynccontextmanager
async def lease(work: Work, need: SandboxNeed) -> AsyncIterator[Sandbox]:
    async with lease_all(work, [need]) as (sandbox,):
        yield sandbox


@asynccontextmanager
async def lease_all(work: Work, needs: Sequence[SandboxNeed]) -> AsyncIterator[list[Sandbox]]:
    """Takes all the sandboxes of a case at once: cases that took them one by one would deadlock at a full broker."""
    if not needs:
        yield []
        return
    grant = await _grant(work, len(needs))
    async with route_to(grant.address) as broker, _opened(work, broker, grant.tokens, needs) as sandboxes:
        yield sandboxes


@asynccontextmanager
async def _opened(
    work: Work, broker: Route, tokens: Sequence[str], needs: Sequence[SandboxNeed]
) -> AsyncIterator[list[Sandbox]]:
    headers = tracing.headers()
    attachments = [
        Attachment(broker, SandboxOpening(token=token, need_json=need.model_dump_json(), trace_headers=headers))
        for token, need in zip(tokens, needs, strict=True)
    ]
    sandboxes: list[Sandbox] = []
    try:
        for attachment, need in zip(attachments, needs, strict=True):
            work.secret_markers.learn((ready := await attachment.ready()).secrets)
            sandboxes.append(Sandbox(attachment.link, need, ready))
            await _upload_files(work, sandboxes[-1], need.config)
        yield list(sandboxes)
    finally:
        await asyncio.gather(*(attachment.release() for attachment in attachments))
        for sandbox, attachment in zip(sandboxes, attachments, strict=False):
            await sandbox.tunnels.close()
            sandbox.note(attachment.broker_log)


async def examine(work: Work, config: SandboxConfig) -> SandboxRecord:
    """Starts a sandbox, and a nested one in it, to learn which guarantees really hold."""
    async with lease(work, SandboxNeed(config=config)) as sandbox:
        attempt = Program(argv=["sh", "-c", 'echo started; echo x >"$0"', f"{SANDBOX_ROOT}/examined"])
        plain = await sandbox.run(attempt)
        if plain.exit_code:
            raise HarnessError(f"A {sandbox.record.backend} sandbox starts, but cannot run `sh`: {plain.stderr}")
        confined = await sandbox.run(attempt, writable=[])
    if confined.stdout != "started\n" or confined.exit_code == 0:
        sandbox.record.guarantees = [held for held in sandbox.record.guarantees if held != "nested_confinement"]
    return sandbox.record


async def _grant(work: Work, count: int) -> LeaseResponse:
    request = LeaseRequest(count=count).SerializeToString()
    while True:  # A full broker holds each request for a while, so this does not spin.
        response = LeaseResponse.FromString(await _ask(work, request))
        if response.HasField("failure"):
            raise error_of_kind(response.failure.kind, response.failure.message)
        if response.tokens:
            return response


async def _ask(work: Work, request: bytes) -> bytes:
    """Waits for a broker that is restarting, rather than use up the work's retries."""
    deadline = time.monotonic() + _RESTART_SECONDS
    while time.monotonic() < deadline:
        with suppress(TimeoutError, InterruptedWorkError):
            return await work.request(LEASE_SUBJECT, request, _ANSWER_SECONDS)
        await asyncio.sleep(0.5)
    raise InterruptedWorkError(f"No sandbox broker has answered for {_RESTART_SECONDS} s.")


async def _upload_files(work: Work, sandbox: Sandbox, config: SandboxConfig) -> None:
    if config.uploads and config.staged is None:
        raise HarnessError("The sandbox's uploads were not sent with the run.")
    for blob in config.staged.archives if config.staged else []:
        with temporary_path() as archive:
            await work.save_blob(blob, archive)
            await sandbox.put_archive(archive, SANDBOX_ROOT)
    if config.allowed_hosts and config.network == "disabled" and sandbox.record.backend != "local":
        for host in config.allowed_hosts:
            work.settings.check_url(f"https://{host}/")
        await sandbox.allow_hosts(config.allowed_hosts)
