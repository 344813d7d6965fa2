"""What a server serves to a client with no credential, and to one with a wrong one."""

import asyncio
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
from ghostlab_mcp.exchange import Exchange, NotServedError, excerpt, received, sent
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.revisions import STATELESS_REVISION
from ghostlab_mcp.transports.sse import SseTransport
from ghostlab_mcp.transports.streamable import StreamableTransport

_MOST_CONFIRMED = 4
_ALIKE = 0.5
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
    taken: list[tuple[Read, Exchange]] = field(default_factory=list)
    """Those that a wrong credential opens, with its reply."""
    closes_data: bool = False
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
    tried = [(read, reply) for (read, _), reply in zip(closed, with_wrong, strict=True)]
    found.taken = [(read, reply) for read, reply in tried if is_served(reply)]
    found.closes_data = any(read.gives_data for read, _ in closed)
    guarded = [read for read, reply in tried if is_refused(reply)]
    found.guarded = max(guarded, key=lambda read: read.gives_data, default=None)
    return found


async def confirm_taken(owner: Probe, strangers: Strangers, found: Enforcement, *, uses_oauth: bool) -> Finding | None:
    """Each read that a wrong credential opened is tried once more, in new sessions."""
    doubt = None
    for read, earlier in sorted(found.taken, key=lambda each: not each[0].gives_data)[:_MOST_CONFIRMED]:
        [with_none] = await visit(owner, strangers.with_none, [read])
        [with_wrong] = await visit(owner, strangers.with_wrong, [read])
        if not (is_refused(with_none) and is_served(with_wrong)):
            continue
        message = f"{read} is refused with no credential, and served with a wrong one."
        frames = [*_frames("no credential", with_none), *_frames("a wrong credential", with_wrong)]
        # With OAuth the server must verify each token itself, whatever it then answers.
        if uses_oauth and with_none.failure:
            return AUTH_NOT_ENFORCED.at("server", message, frames=frames)
        if not await _is_the_real_answer(owner, read, earlier, with_wrong):
            answer = excerpt(with_wrong.text or canonical(with_wrong.result))
            message += f" The answer is not the one that you get. If it is a refusal, make it an error: {answer}"
        elif found.closes_data and not read.gives_data:
            # A server that passes the key on to its API learns only in a call that it is wrong.
            message += " The reads that give data are not."
        else:
            return AUTH_NOT_ENFORCED.at("server", message, frames=frames)
        doubt = doubt or AUTH_NOT_ENFORCED.at("server", message, frames=frames, severity="warning")
    return doubt


async def try_after_handshake(owner: Probe, strangers: Strangers, read: Read, *, uses_oauth: bool) -> Finding | None:
    """A server may check the credential only in the handshake. Whoever knows the session's id, if any, is then in."""
    for given, stranger in strangers.by_credential.items():
        replies = []
        for _ in range(2):
            await owner.restart()
            session = await owner.start()
            transport = session.transport
            assert isinstance(transport, StreamableTransport | SseTransport)
            if isinstance(transport, SseTransport) and stranger.url != owner.target.connection.url:
                return None  # Messages go to a URL that the server names, so the key is not ours to change.
            has_session = isinstance(transport, SseTransport) or bool(transport.session_id)
            with transport.web.posing_as(stranger, keeps_cookies=has_session):
                reply = await session.request(read.method, read.params, owner.timeout)
            if not is_served(reply):
                break
            replies.append(reply)
        if len(replies) == 2 and await _is_the_real_answer(owner, read, *replies):
            when = "once the right one has opened the session" if has_session else "to whoever skips the handshake"
            # The protocol forbids trust in a session only to servers that use OAuth.
            severity: Severity = "error" if uses_oauth or (read.gives_data and not has_session) else "warning"
            message = f"{read} is served with {given}, {when}."
            return AUTH_NOT_ENFORCED.at("server", message, frames=_frames(given, reply), severity=severity)
    return None


async def try_stateless(owner: Probe, strangers: Strangers, read: Read) -> Finding | None:
    """A server that checks the credential in the handshake may have no check where there is no handshake."""
    for given, stranger in strangers.by_credential.items():
        replies = await visit(owner, stranger, [read, read], STATELESS_REVISION)
        if all(map(is_served, replies)) and await _is_the_real_answer(owner, read, *replies):
            message = f"In {STATELESS_REVISION}, {read} is served with {given}. After the handshake it is not."
            return AUTH_NOT_ENFORCED.at("server", message, frames=_frames(given, replies[0]))
    return None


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


async def _is_the_real_answer(owner: Probe, read: Read, one: Exchange, other: Exchange) -> bool:
    """A refusal may be worded as a success. So a stranger's two replies must be as like the owner's as those are."""
    first, second = [await owner.request(read.method, read.params) for _ in range(2)]
    if first.why_not_served:
        raise NotServedError(first)
    if not (is_served(first) and is_served(second)):
        return False
    usual = _likeness(first, second)
    if usual < _ALIKE:  # The answer is new each time, as a refusal is not.
        return _likeness(one, other) < _ALIKE
    return all(_likeness(first, reply) >= 0.8 * usual for reply in (one, other))


def _likeness(one: Exchange, other: Exchange) -> float:
    texts = [(each.text or canonical(each.result))[:_LONGEST_COMPARED] for each in (one, other)]
    return 1.0 if texts[0] == texts[1] else SequenceMatcher(None, texts[0], texts[1], autojunk=False).ratio()


async def _require_served(owner: Probe) -> None:
    """A rate limit that holds for everyone says nothing of the credential."""
    if (ping := await owner.request(owner.ping_method)).why_not_served:
        raise NotServedError(ping)


def _frames(given: str, reply: Exchange) -> list[JsonObject]:
    answer = {"status": reply.failure.status} if reply.failure else reply.response
    return [sent({"with": given, "body": reply.request}), received(answer)]
