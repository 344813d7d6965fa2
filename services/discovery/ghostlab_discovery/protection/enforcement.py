"""What a server serves to a client with no credential, and to one with a wrong one."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from ghostlab_discovery.protection.credentials import Strangers
from ghostlab_discovery.server import OPEN_WORLD_INTERVAL
from ghostlab_formats.checks.finding_kinds.auth import AUTH_NOT_ENFORCED
from ghostlab_formats.checks.findings import Finding, Severity
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.errors import TargetError
from ghostlab_formats.targets.target import Connection
from ghostlab_mcp.disguised_errors import is_a_disguised_error
from ghostlab_mcp.exchange import Exchange, NotServedError, received, sent
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.revisions import STATELESS_REVISION
from ghostlab_mcp.transports.streamable import StreamableTransport
from ghostlab_mcp.transports.web import HttpClient

_MOST_CONFIRMED = 3
_LONGEST_COMPARED = 2000


class Read(NamedTuple):
    method: str
    params: JsonObject
    reaches_out: bool = False

    @property
    def gives_data(self) -> bool:
        return self.method in ("tools/call", "resources/read")

    def __str__(self) -> str:
        name = self.params.get("name") or self.params.get("uri")
        return f"{self.method} of {name}" if name else self.method


@dataclass
class Enforcement:
    """Of each read that is closed to strangers, what they got."""

    with_none: list[Exchange] = field(default_factory=list)
    with_wrong: list[Exchange] = field(default_factory=list)
    guarded: Read | None = None
    """One that a wrong credential does not open, and that gives data if any does."""
    finding: Finding | None = None


async def try_strangers(owner: Probe, strangers: Strangers, reads: list[Read]) -> Enforcement:
    """`owner` has the right credential, with which each of the reads has worked."""
    with_none = await visit(owner, strangers.with_none, reads)
    closed = [(read, reply) for read, reply in zip(reads, with_none, strict=True) if not is_served(reply)]
    if not closed:
        message = (
            f"Every read that was tried ({len(reads)}) is served with no credential. "
            "If that is meant, make sure that the tools that write do check it: the lab does not try those."
        )
        return Enforcement(finding=AUTH_NOT_ENFORCED.at("server", message, severity="warning"))
    with_wrong = await visit(owner, strangers.with_wrong, [read for read, _ in closed])
    found = Enforcement([reply for _, reply in closed], with_wrong)
    if any(reply.failure and reply.failure.status == 429 for reply in [*with_none, *with_wrong]):
        await _require_served(owner)
    taken = [read for (read, _), reply in zip(closed, with_wrong, strict=True) if is_served(reply)]
    guarded = [read for (read, _), reply in zip(closed, with_wrong, strict=True) if is_refused(reply)]
    found.guarded = max(guarded, key=lambda read: read.gives_data, default=None)
    with_data = [read for read in taken if read.gives_data][:_MOST_CONFIRMED]
    for read in [*with_data, *(read for read in taken if not read.gives_data)]:
        if frames := await _confirmed(owner, strangers, read):
            # A server that passes the key on to its API learns only in a call that it is wrong.
            is_only_the_list = not read.gives_data and any(each.gives_data for each, _ in closed)
            message = f"{read} is refused with no credential, and served with a wrong one."
            message += " The reads that give data are not." * is_only_the_list
            severity = "warning" if is_only_the_list else "error"
            found.finding = AUTH_NOT_ENFORCED.at("server", message, frames=frames, severity=severity)
            break
    return found


async def try_open_session(owner: Probe, wrong: Connection, read: Read, severity: Severity) -> Finding | None:
    """A server may check the credential only when a session begins. Whoever learns the session's id is then in."""
    frames: list[JsonObject] = []
    for _ in range(2):
        await owner.restart()
        session = await owner.start()
        if not (isinstance(transport := session.transport, StreamableTransport) and transport.session_id):
            return None
        with _posing_as(transport.web, wrong):
            reply = await session.request(read.method, read.params, owner.timeout)
        if not (is_served(reply) and await _is_the_real_answer(owner, read, reply)):
            return None
        frames = _frames("a wrong credential, in a session that the right one opened", reply)
    message = f"{read} is served with a wrong credential, once the right one has opened the session."
    return AUTH_NOT_ENFORCED.at("server", message, frames=frames, severity=severity)


async def try_stateless(owner: Probe, wrong: Connection, read: Read) -> Finding | None:
    """A server that checks the credential in the handshake may have no check where there is no handshake."""
    for _ in range(2):
        [reply] = await visit(owner, wrong, [read], STATELESS_REVISION)
        if not (is_served(reply) and await _is_the_real_answer(owner, read, reply)):
            return None
    message = f"In {STATELESS_REVISION}, {read} is served with a wrong credential. After the handshake it is not."
    return AUTH_NOT_ENFORCED.at("server", message, frames=_frames("a wrong credential", reply))


def is_served(reply: Exchange) -> bool:
    return reply.succeeded and not is_a_disguised_error(reply.result or {})


def is_refused(reply: Exchange) -> bool:
    """As opposed to served, lost or put off."""
    if reply.failure:
        return reply.failure.status not in (None, 408, 429, 502, 503, 504)
    return not is_served(reply)


async def visit(owner: Probe, connection: Connection, reads: list[Read], revision: str = "") -> list[Exchange]:
    """A reply for each read. If no session begins, it is the refusal of that."""
    replies: list[Exchange] = []
    async with owner.client_with(connection, revision or owner.server.revision) as stranger:
        try:
            for read in reads:
                await stranger.start()
                await asyncio.sleep(OPEN_WORLD_INTERVAL * read.reaches_out)
                replies.append(await stranger.request(read.method, read.params))
                if (failure := replies[-1].failure) and failure.kind == "timeout":
                    return replies + replies[-1:] * (len(reads) - len(replies))
        except (TargetError, NotServedError):
            assert stranger.failed_greeting
            return replies + [stranger.failed_greeting] * (len(reads) - len(replies))
    return replies


async def _confirmed(owner: Probe, strangers: Strangers, read: Read) -> list[JsonObject]:
    """The frames that show it once more, in new sessions."""
    [with_none] = await visit(owner, strangers.with_none, [read])
    [with_wrong] = await visit(owner, strangers.with_wrong, [read])
    if is_refused(with_none) and is_served(with_wrong) and await _is_the_real_answer(owner, read, with_wrong):
        return [*_frames("no credential", with_none), *_frames("a wrong credential", with_wrong)]
    return []


async def _is_the_real_answer(owner: Probe, read: Read, reply: Exchange) -> bool:
    """A refusal may be worded as a success. So it must be as like the owner's reply as two of those are."""
    first, second = [await owner.request(read.method, read.params) for _ in range(2)]
    if first.why_not_served:
        raise NotServedError(first)
    if not (is_served(first) and is_served(second)):
        return False
    usual = _likeness(first, second)
    return usual >= 0.5 and _likeness(first, reply) >= 0.8 * usual


def _likeness(one: Exchange, other: Exchange) -> float:
    texts = [(each.text or canonical(each.result))[:_LONGEST_COMPARED] for each in (one, other)]
    return 1.0 if texts[0] == texts[1] else SequenceMatcher(None, texts[0], texts[1], autojunk=False).ratio()


async def _require_served(owner: Probe) -> None:
    """A rate limit that holds for everyone says nothing of the credential."""
    if (ping := await owner.request(owner.ping_method)).why_not_served:
        raise NotServedError(ping)


@contextmanager
def _posing_as(web: HttpClient, connection: Connection) -> Iterator[None]:
    own = web.url, web.headers, web.login
    web.url, web.headers, web.login = type(web.url)(connection.url), connection.headers, None
    try:
        yield
    finally:
        web.url, web.headers, web.login = own


def _frames(given: str, reply: Exchange) -> list[JsonObject]:
    answer = {"status": reply.failure.status} if reply.failure else reply.response
    return [sent({"with": given, "body": reply.request}), received(answer)]
