"""The probing client: it starts a server when first asked, starts it again after a crash, and sees every raw frame."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from typing import Any, Self

from ghostlab_formats.checks.finding_kinds.auth import AUTH_CHALLENGE_WRONG
from ghostlab_formats.checks.finding_kinds.protocol import CAPABILITY_NOT_DECLARED
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError, HarnessError, TargetError
from ghostlab_formats.parsing.loose_json import as_object, object_at, text_at
from ghostlab_formats.security.logins import takes_a_login
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.targets.target import Connection, Target
from ghostlab_mcp.exchange import Exchange, Failure, NotServedError, excerpt
from ghostlab_mcp.handshake import greet, greet_stateless_first
from ghostlab_mcp.inbox import Inbox
from ghostlab_mcp.listing import Listing, read_list
from ghostlab_mcp.revisions import ServerInfo
from ghostlab_mcp.rounds import Elicit
from ghostlab_mcp.session import Session
from ghostlab_mcp.spans import traced_request
from ghostlab_mcp.transports import Transport
from ghostlab_mcp.transports.login import Login
from ghostlab_mcp.transports.stdio import StdioTransport
from ghostlab_mcp.upstream.stand_in import StandIn
from ghostlab_mcp.upstream.traffic import NO_STAND_IN, Traffic
from ghostlab_mcp.waiting import LabTime
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Sandbox, lease_all

DEFAULT_TIMEOUT = 30.0

_USUAL_STARTUP_SECONDS = 30.0
_PING_SECONDS = 2
_DISCOVER_SECONDS = 3
_MOST_FINDINGS = 200
_OVERRUN = Failure("timeout", "The lab stopped waiting, since the server went on sending requests upstream")


def sandbox_need(target: Target, config: SandboxConfig) -> SandboxNeed | None:
    if target.transport != "stdio":
        return None
    return SandboxNeed(
        config=config, programs=[_program(target)], is_server=True, plays_upstream=not config.has_network
    )


@asynccontextmanager
async def open_probe(
    work: Work, target: Target, config: SandboxConfig, *, timeout: float = DEFAULT_TIMEOUT
) -> AsyncIterator["Probe"]:
    """A probe with a sandbox of its own, if the target needs one."""
    need = sandbox_need(target, config)
    async with (
        lease_all(work, [need] if need else []) as sandboxes,
        Probe(work, target, next(iter(sandboxes), None), timeout=timeout) as probe,
    ):
        yield probe


class Probe:
    """A server's failure on a request is in the Exchange. Only a failure to start, or the lab's own, is raised."""

    def __init__(
        self, work: Work, target: Target, sandbox: Sandbox | None, *, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        self.target = target
        self.sandbox = sandbox
        self.timeout = timeout
        self.server = ServerInfo()
        self.starts = 0
        self.tools: dict[str, JsonObject] = {}
        """By name, every definition that has been listed."""
        self.needs: dict[str, set[str]] = {}
        """By tool, what its calls have needed of the client. A tool that needs nothing is not in it."""
        self.lists_not_served: list[NotServedError] = []
        """Why lists of resources, templates or prompts could not be read to their end."""
        self.upstream = StandIn(work, target, sandbox, timeout) if sandbox and sandbox.record.plays_upstream else None
        self.failed_greeting: Exchange | None = None
        self.redirected_to: set[str] = set()
        self._lab_time = LabTime()
        has_login = target.is_remote and takes_a_login(target.connection)
        self.login = Login(work, target.connection.url, self._lab_time) if has_login else None
        self._work = work
        self._start_seconds = 0.0
        self._discover_seconds: float | None = None
        """If set, it opens with `server/discover`, and waits this long before it tries the handshake."""
        self._can_write = True
        self._session: Session | None = None
        self._starting = asyncio.Lock()
        self._is_legacy_sse = target.transport == "sse"
        self._is_spent = False
        self._may_be_stuck = False
        self._findings: dict[tuple[str, ...], Finding] = {}

    async def __aenter__(self) -> Self:
        if self.upstream and self._is_first:
            await self.upstream.start()
        return self

    async def __aexit__(self, error_type: object, *_: object) -> None:
        await self.stop(politely=error_type is None)
        if self.upstream and self._is_first and error_type is None:
            await self.upstream.close()

    @property
    def _is_first(self) -> bool:
        """A second client shares the stand-in of the first."""
        return self._discover_seconds is None

    @property
    def list_changes(self) -> Counter[str]:
        """How often each `notifications/*/list_changed` came since the last start."""
        return self._session.list_changes if self._session else Counter()

    @property
    def stderr(self) -> str:
        """The end of what the running process has written there."""
        transport = self._session.transport if self._session else None
        return transport.stderr if isinstance(transport, StdioTransport) else ""

    @property
    def announced_tool_changes(self) -> bool:
        """A stateless server tells only subscribers, so there its declaration counts."""
        declared = self.server.is_stateless and as_object(self.server.capabilities.get("tools")).get("listChanged")
        return bool(declared or self.list_changes["notifications/tools/list_changed"])

    @property
    def may_have_another_era(self) -> bool:
        """Whether current clients might speak to it otherwise than the lab has. A revision that the user set stands."""
        return not (self.server.is_stateless or self._is_legacy_sse or self.target.startup.protocol_version)

    def second_client(self, *, can_write: bool = True) -> "Probe":
        """A probe of the same server that opens with `server/discover`. Over stdio it has a process of its own."""
        second = Probe(self._work, self.target, self.sandbox, timeout=self.timeout)
        second._discover_seconds = _DISCOVER_SECONDS + 2 * self._start_seconds
        second._can_write = can_write
        second.upstream = self.upstream
        return second

    def client_with(self, connection: Connection, revision: str) -> "Probe":
        """A probe of the same server, with these credentials and no login."""
        startup = self.target.startup.model_copy(update={"protocol_version": revision})
        target = self.target.model_copy(update={"connection": connection, "startup": startup})
        other = Probe(self._work, target, None, timeout=self.timeout)
        other.login, other.tools, other._is_legacy_sse = None, self.tools, self._is_legacy_sse
        return other

    def with_why_live(self, why_withheld: str) -> str:
        """Adds the flag that keeps a container from being sealed, which the user may rather remove."""
        why_live = self.sandbox and self.sandbox.record.why_live
        return f"{why_withheld} (it is live because {why_live})" if why_withheld and why_live else why_withheld

    def report(self, finding: Finding) -> None:
        if len(self._findings) < _MOST_FINDINGS:
            key = (finding.kind, finding.severity, finding.place, finding.pointer, str(finding.detail("referenced")))
            self._findings.setdefault(key, finding)

    def take_findings(self) -> list[Finding]:
        """What was wrong with the frames since the last take, each fault once."""
        findings, self._findings = list(self._findings.values()), {}
        return findings

    async def start(self) -> Session:
        """The live session. A server that died, or that no longer answers after a time-out, is replaced."""
        async with self._starting:
            if self._session and self._may_be_stuck and not self._is_spent:
                ping = await self._session.request(self.ping_method, None, min(self.timeout, _PING_SECONDS))
                self._is_spent, self._may_be_stuck = ping.failure is not None, False
            if self._is_spent:
                await self.stop(politely=False)
            return self._session or await self._connect()

    async def restart(self) -> None:
        await self.stop(politely=False)
        await self.start()

    async def stop(self, *, politely: bool = True) -> None:
        session, self._session = self._session, None
        politely = politely and not (self._is_spent or self._may_be_stuck)
        self._is_spent = self._may_be_stuck = False
        if session:
            await session.close(politely=politely)

    @property
    def ping_method(self) -> str:
        return self.server.ping_method

    async def request(
        self, method: str, params: Any = None, *, timeout: float | None = None, ask_user: Elicit | None = None
    ) -> Exchange:
        exchange = await self._request(method, params, timeout or self.timeout, ask_user)
        if exchange.failure and exchange.failure.status == 404 and not self.server.is_stateless:
            # The session expired before the request was read, and the protocol says to begin a new one.
            exchange = await self._request(method, params, timeout or self.timeout, ask_user)
        return exchange

    async def call_tool(
        self, name: str, arguments: Any, *, timeout: float | None = None, ask_user: Elicit | None = None
    ) -> Exchange:
        return await self.request(
            "tools/call", {"name": name, "arguments": arguments}, timeout=timeout, ask_user=ask_user
        )

    async def request_as_it_is(
        self, method: str, params: JsonObject, timeout: float, headers: Mapping[str, str | None] | None = None
    ) -> Exchange:
        """For a request that breaks the protocol on purpose. Its reply is not followed up."""
        session = await self.start()
        exchange = await self._watched(method, params, session.request_as_it_is(method, params, timeout, headers or {}))
        if not self.target.is_remote:  # There, others may be under way, and one's failure ends nothing.
            await self._note_health(session, exchange, timeout)
        return exchange

    async def list_tools(self) -> list[JsonObject]:
        return (await self.read_tools()).items

    async def read_tools(self) -> Listing:
        """Raises TargetError if not even the first page gets a reply, and NotServedError if a page is withheld."""
        await self.start()
        is_declared = self.server.declares("tools")
        listing = await self._list("tools/list", is_declared=is_declared)
        if is_declared and listing.not_served:
            raise NotServedError(listing.not_served)
        if is_declared and listing.refused and listing.refused.error is None:
            raise TargetError(f"'{self.target.id}' did not list its tools. {listing.refused.text}")
        if listing.items and not is_declared:
            self.report(CAPABILITY_NOT_DECLARED.at("server", "The server has tools, but does not declare `tools`."))
        self.tools.update({tool["name"]: tool for tool in listing.items if isinstance(tool.get("name"), str)})
        return listing

    async def list_all(self, method: str) -> list[JsonObject]:
        """Resources, templates or prompts. There are none unless the server declares the capability."""
        await self.start()
        if not self.server.declares(method.partition("/")[0]):
            return []
        listing = await self._list(method)
        self.lists_not_served += [NotServedError(listing.not_served)] if listing.not_served else []
        return listing.items

    async def inventory(self) -> Inventory:
        tools = await self.list_tools()
        return Inventory(
            target_id=self.target.id,
            transport=self.target.transport,
            protocol_version=self.server.revision,
            server_info=self.server.info,
            capabilities=self.server.capabilities,
            instructions=self.server.instructions,
            tools=tools,
            resources=await self.list_all("resources/list"),
            resource_templates=await self.list_all("resources/templates/list"),
            prompts=await self.list_all("prompts/list"),
        )

    async def _list(self, method: str, *, is_declared: bool = True) -> Listing:
        timeout = self.timeout if is_declared else min(self.timeout, _PING_SECONDS)
        listing = await read_list(lambda name, params: self.request(name, params, timeout=timeout), method, self.server)
        for finding in listing.findings if is_declared or listing.items else []:
            self.report(finding)
        return listing

    async def _request(self, method: str, params: Any, timeout: float, ask_user: Elicit | None) -> Exchange:
        session = await self.start()
        tool = text_at(params, "name") if method == "tools/call" else ""
        if tool and self._needs_a_task(tool):
            params = params | {"task": {}}
        if method == self.ping_method:  # One follows each case, and its span would say nothing.
            exchange = await session.request(method, params, timeout)
        else:
            exchange = await self._watched(method, params, traced_request(session, method, params, timeout, ask_user))
        exchange.stock_image = self.sandbox.stock_image if self.sandbox else ""
        if tool and exchange.needed:
            self.needs.setdefault(tool, set()).update(exchange.needed)
        if (failure := exchange.failure) and failure.lacks_scope and not (failure.status == 403 and failure.scope):
            got = "a challenge that names no `scope`" if failure.status == 403 else f"HTTP {failure.status}, not 403"
            fix = 'Answer 403 with `Bearer error="insufficient_scope", scope="..."`, so that clients can ask for it.'
            self.report(AUTH_CHALLENGE_WRONG.at("server", f"A token with too few scopes got {got}.", fix=fix))
        await self._note_health(session, exchange, timeout)
        return exchange

    def _needs_a_task(self, tool: str) -> bool:
        """After a handshake the client must ask for one. A stateless server decides for itself."""
        if object_at(self.tools.get(tool), "execution").get("taskSupport") != "required" or self.server.is_stateless:
            return False
        return "call" in object_at(object_at(object_at(self.server.capabilities, "tasks"), "requests"), "tools")

    async def _note_health(self, session: Session, exchange: Exchange, timeout: float) -> None:
        await self._confirm_timeout(exchange, timeout)
        self._is_spent |= exchange.upstream.is_overrun
        if exchange.failure and session is self._session:
            self._is_spent |= session.inbox.ending is not None or exchange.failure.status == 404
            self._is_spent |= exchange.failure.kind in ("crashed", "unreachable")
            self._may_be_stuck |= exchange.failure.kind == "timeout" and not self.target.is_remote

    async def _watched(self, method: str, params: Any, sending: Awaitable[Exchange]) -> Exchange:
        """With the requests that the server sent upstream meanwhile."""
        if self.upstream is None:
            return await sending
        exchange = Exchange({"method": method, "params": params}, failure=_OVERRUN)
        async with self.upstream.watching() as traffic:
            exchange = await sending
        exchange.upstream = traffic
        self.upstream.dependence.weigh(exchange, self.tools.get(text_at(params, "name"), {}))
        return exchange

    async def _connect(self) -> Session:
        if self.sandbox and self.sandbox.config.upstream and not (self.upstream or self.sandbox.config.has_network):
            raise HarnessError(f"The replies of the server's API cannot be played or recorded here. {NO_STAND_IN}")
        timeout = self.target.startup.timeout_seconds or max(self.timeout, _USUAL_STARTUP_SECONDS)
        began, session = time.monotonic(), Session(self.report, await self._open_transport(), self._lab_time)
        greeted: ServerInfo | Exchange = Exchange({"method": "initialize"}, failure=_OVERRUN)
        try:
            async with self.upstream.watching() if self.upstream else nullcontext(Traffic()) as traffic:
                if self._discover_seconds:
                    greeted = await greet_stateless_first(session, self._discover_seconds, timeout, self.report)
                else:
                    greeted = await greet(session, self.target.startup.protocol_version, timeout, self.report)
        except BaseException:
            await session.close(politely=False)
            raise
        if isinstance(greeted, ServerInfo):
            self.server, self._session = greeted, session
            self.starts += 1
            self._start_seconds = time.monotonic() - began
            return session
        await session.close(politely=False)
        await self._confirm_timeout(greeted, timeout)
        if self.upstream:
            greeted.upstream = traffic
            self.upstream.dependence.weigh(greeted, {})
        status = greeted.failure.status if greeted.failure else None
        if status in (400, 404, 405) and not (self._is_legacy_sse or self.starts or self._discover_seconds):
            self._is_legacy_sse = True
            try:
                return await self._connect()
            except TargetError:
                self._is_legacy_sse = False
        self.failed_greeting = greeted
        raise self._why_not_started(greeted, session.transport)

    async def _confirm_timeout(self, exchange: Exchange, seconds: float) -> None:
        """Raises if it was the lab that stood still."""
        if self.sandbox and exchange.failure and exchange.failure.kind == "timeout":
            await self.sandbox.confirm_timeout(seconds)

    async def _open_transport(self) -> Callable[[Inbox], Transport]:
        if self.target.is_remote:
            from ghostlab_mcp.transports import sse, streamable, web

            client = web.HttpClient(self.target.connection, self._work.settings.check_url, self.login)
            self.redirected_to = client.redirected_to
            if self._is_legacy_sse:
                return lambda inbox: sse.SseTransport(client, inbox)
            return lambda inbox: streamable.StreamableTransport(client, inbox, self.tools)
        if self.sandbox is None or not self.target.is_mcp:
            raise HarnessError(f"'{self.target.id}' is no MCP server with a sandbox to start in.")
        process = await self.sandbox.spawn(_program(self.target), writable=None if self._can_write else [])
        return lambda inbox: StdioTransport(process, inbox)

    def _why_not_started(self, greeting: Exchange, transport: Transport) -> GhostlabError:
        if greeting.upstream.unanswered and greeting.failure:  # It may have had a reason of its own.
            greeting.upstream.unanswered += f" Then: {greeting.failure}"
        if greeting.why_not_served or greeting.upstream.unanswered:
            return NotServedError(greeting)
        failure = greeting.failure
        if self.sandbox and isinstance(transport, StdioTransport):
            ended = replace(greeting, stock_image=self.sandbox.stock_image, stderr_since=lambda: transport.stderr)
            if ended.image_lacks:
                return HarnessError(f"{ended.image_lacks} {ended.advice}\n{transport.stderr}")
        if failure and isinstance(transport, StdioTransport):
            failure = replace(failure, stderr=transport.stderr)
        if failure and failure.kind == "timeout":
            failure = replace(failure, detail=f"{failure.detail} (--startup-timeout gives it longer)")
        if failure and failure.status == 400:
            failure = replace(failure, detail=f"{failure.detail} (if it needs a key, give that with --header)")
        cause = str(failure) if failure else f"It refused {greeting.method}: {excerpt(greeting.text)}"
        seen = [finding.message for finding in self._findings.values()][:3]
        failed_to = "answer as an MCP server" if self.target.is_remote else "start"
        return TargetError("\n".join([f"'{self.target.id}' did not {failed_to}. {cause}", *seen]))


def _program(target: Target) -> Program:
    return Program(argv=target.connection.argv, env=target.connection.env, cwd=target.connection.cwd or None)
