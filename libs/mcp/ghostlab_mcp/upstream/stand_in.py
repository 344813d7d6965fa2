"""Answers the requests that a server sends out of its sandbox, and notes which of its calls caused them."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.security.given_secrets import GivenSecrets
from ghostlab_formats.targets.target import Target
from ghostlab_formats.targets.upstream import AnsweredBy, Stub, UpstreamRequest
from ghostlab_formats.targets.upstream_files import RECORDED_PARTS, Har, HarEntry, HarLog, UpstreamReplies, server_urls
from ghostlab_mcp.upstream.dependence import MOST_REPEATS, MOST_REQUESTS, Dependence
from ghostlab_mcp.upstream.messages import WebAnswer, WebRequest, host_is_loopback
from ghostlab_mcp.upstream.recording import Replay, as_entry, pass_on
from ghostlab_mcp.upstream.redaction import Redactor
from ghostlab_mcp.upstream.traffic import Traffic, Transfer
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Sandbox
from ghostlab_sandbox.channels import Channel

if TYPE_CHECKING:
    from ghostlab_mcp.upstream.authority import Authority
    from ghostlab_mcp.upstream.openapi import OpenApi

MOST_RECORDED = 2000
MOST_RECORDED_BYTES = 24 * 1024**2
LONGEST_SHOWN = 4000

_ORIGIN = re.compile(r"https?://[\w.-]+(?::\d{1,5})?")


class StandIn:
    def __init__(self, work: Work, target: Target, sandbox: Sandbox, timeout: float) -> None:
        self.dependence = Dependence()
        self.replies = UpstreamReplies()
        self.is_recording = bool(sandbox.config.upstream and sandbox.config.upstream.record)
        self.configured_origins = _ORIGIN.findall(" ".join([*target.connection.argv, *target.connection.env.values()]))
        """Those that the user gave the server."""
        self._work = work
        self._target = target
        self._sandbox = sandbox
        self._timeout = timeout
        self._stubs: list[tuple[Stub, AnsweredBy]] = []
        self._turns = Counter[int]()
        self._watches: dict[Traffic, asyncio.Timeout] = {}
        self._recorded: list[HarEntry] = []
        self._recorded_bytes = 0
        self._openapi: OpenApi | None = None
        self._redactor = Redactor(lambda text: self._secrets.without_encoded(work.scrub(text)))

    @property
    def has_replies(self) -> bool:
        """Whether some request might get a successful reply."""
        return bool(self.replies.stubs or self.replies.recording or self.replies.openapi or self.is_recording)

    async def start(self) -> None:
        config = self._sandbox.config
        if config.staged and config.staged.upstream:
            self.replies = UpstreamReplies.model_validate_json(await self._work.read_blob(config.staged.upstream))
        if self.replies.openapi:
            from ghostlab_mcp.upstream.openapi import OpenApi

            self._openapi = OpenApi(self.replies.openapi)
        named = [*(config.upstream.origins if config.upstream else []), *(stub.url for stub in self.replies.stubs)]
        named += [entry.request.url for entry in self.replies.recording] + server_urls(self.replies.openapi or {})
        # Unless replies are given, a port on loopback may be one that the server means to listen on itself.
        named += [url for url in self.configured_origins if self.has_replies or not _is_local(url)]
        origins = {urlsplit(found[0]) for url in named if (found := _ORIGIN.match(url))}
        ports = {(each.hostname or "", int(each.netloc.partition(":")[2] or 0)) for each in origins}
        addresses = [(host if host_is_loopback(host) else None, port) for host, port in ports if 1024 <= port < 65536]
        await self._sandbox.intercept(self._on_contact, addresses, leads_out=self.is_recording)

    async def close(self) -> None:
        if self._recorded:
            har = Har(log=HarLog(entries=self._recorded)).to_json().encode()
            await self._work.send_files(
                {f"{RECORDED_PARTS}/{self._sandbox.record.name}.har": await self._work.put_blob(har)}
            )

    @contextmanager
    def playing(self, stubs: Sequence[Stub], by: AnsweredBy = "stub") -> Iterator[None]:
        """These answer before any other."""
        added = [(stub, by) for stub in stubs]
        self._stubs[:0] = added
        try:
            yield
        finally:
            for each in added:
                self._stubs.remove(each)
                del self._turns[id(each[0])]

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[Traffic]:
        """Cuts its block short once there are too many requests."""
        traffic = Traffic()
        try:
            async with asyncio.timeout(None) as self._watches[traffic]:
                yield traffic
        except TimeoutError:
            if not traffic.is_overrun:
                raise
        finally:
            del self._watches[traffic]

    @cached_property
    def _secrets(self) -> GivenSecrets:
        return GivenSecrets(self._work.secrets, self._target, self._sandbox.config)

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self.replies.recording, self._redactor)

    @cached_property
    def _authority(self) -> "Authority":
        from ghostlab_mcp.upstream.authority import authority_of

        return authority_of(self._work.run_id)

    def _on_contact(self, channel: Channel, contact: JsonObject) -> None:
        if "looked_up" not in contact:
            self._sandbox.tunnels.start(self._serve(channel, contact.get("upstream_port")))
            return
        for traffic in self._watches:
            if len(traffic.looked_up) < MOST_REQUESTS and contact["looked_up"] not in traffic.looked_up:
                traffic.looked_up.append(contact["looked_up"])

    async def _serve(self, channel: Channel, port: int | None) -> None:
        """With no port, a program is waiting to read the authority's certificate."""
        from ghostlab_mcp.upstream.connection import NotInterceptedError, serve

        try:
            with suppress(GhostlabError, OSError):
                if port:
                    await serve(channel, port, lambda: self._authority.context, self._answer)
                else:
                    await channel.write(self._authority.certificate)
        except NotInterceptedError as obstacle:
            for traffic in self._watches:
                traffic.obstacle = str(obstacle)
        finally:
            channel.close()

    async def _answer(self, request: WebRequest) -> WebAnswer:
        self._redactor.learn_from(request)
        watches, credentials = list(self._watches), self._secrets.names_in(request.whole)
        answer = self._from_a_stub(request) or (
            await self._from_the_network(request)
            if self.is_recording
            else self._from_a_file(request, bool(credentials))
        )
        url, body, note = (
            self._redactor.text(each)[:LONGEST_SHOWN] for each in (request.url, request.text, answer.note)
        )
        shown = UpstreamRequest(
            method=request.method, url=url, status=answer.status, answered_by=answer.by, body=body, note=note
        )
        for traffic in filter(self._watches.__contains__, watches):
            repeats = sum(each.shown == shown for each in traffic.transfers if answer.by != "network")
            if len(traffic.transfers) < MOST_REQUESTS and repeats < MOST_REPEATS:
                traffic.transfers.append(Transfer(request, answer, shown, credentials))
            elif not (traffic.is_overrun or self._watches[traffic].expired()):
                traffic.is_overrun = True
                self._watches[traffic].reschedule(0)
        return answer

    def _from_a_stub(self, request: WebRequest) -> WebAnswer | None:
        given: list[tuple[Stub, AnsweredBy]] = [(stub, "stub") for stub in self.replies.stubs]
        for stub, by in [*self._stubs, *given]:
            if stub.matches(request.method, request.url, request.text):
                reply = stub.reply or stub.replies[min(self._turns[id(stub)], len(stub.replies) - 1)]
                self._turns[id(stub)] += 1
                return WebAnswer.of(reply, by)
        return None

    def _from_a_file(self, request: WebRequest, is_signed: bool) -> WebAnswer:
        answer = self._replay.answer(request) if self.replies.recording else None
        if answer := answer or (self._openapi.answer(request, is_signed=is_signed) if self._openapi else None):
            return answer
        sources = {
            "the stubs": self.replies.stubs or self._stubs,
            "the recording": self.replies.recording,
            "the OpenAPI file": self.replies.openapi,
        }
        given = " or ".join(name for name, source in sources.items() if source)
        return WebAnswer.refusal(f"It is not in {given}." if given else "")

    async def _from_the_network(self, request: WebRequest) -> WebAnswer:
        try:
            self._work.settings.check_url(request.url)
        except UsageError as error:
            return WebAnswer.refusal(str(error))
        if len(self._recorded) >= MOST_RECORDED or self._recorded_bytes >= MOST_RECORDED_BYTES:
            limits = f"{MOST_RECORDED:,} requests or {MOST_RECORDED_BYTES // 1024**2} MiB"
            return WebAnswer.refusal(f"The recording is full, at {limits}.")
        answer = await pass_on(request, self._timeout)
        if answer.by == "network":
            self._recorded.append(as_entry(request, answer, self._redactor.text))
            self._recorded_bytes += len(request.body) + len(answer.body)
        return answer


def _is_local(url: str) -> bool:
    return host_is_loopback(urlsplit(url).hostname or "")
