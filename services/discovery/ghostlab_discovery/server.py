"""The server under test: kept running across crashes, and remembered across calls."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from random import Random

from ghostlab_discovery.forms import FormFiller
from ghostlab_discovery.history import CallHistory, PastCall
from ghostlab_discovery.listed_server import ListedServer, list_server
from ghostlab_discovery.reach.places import Places, find_places, learn_from_a_listing, locate
from ghostlab_discovery.replies import error_text
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.data import leaves
from ghostlab_discovery.values.known import KnownValues, settings_of
from ghostlab_discovery.values.markers import new_marker
from ghostlab_formats.checks.finding_kinds.long_calls import FORM_ASKS_FOR_SECRET
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.parsing.loose_json import text_at
from ghostlab_formats.security.given_secrets import GivenSecrets
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_mcp.exchange import Exchange, place_of
from ghostlab_mcp.permission import declared_effect, why_withheld
from ghostlab_mcp.probe import Probe
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import Access

OPEN_WORLD_INTERVAL = 0.5
PING_SECONDS = 5


class Server:
    def __init__(self, work: Work, access: Access, probe: Probe, inventory: Inventory, start_seconds: float) -> None:
        self.work = work
        self.access = access
        self.probe = probe
        self.inventory = inventory
        self.start_seconds = start_seconds
        self.tools = {name: Tool(name, definition) for name, definition in inventory.tools_by_name().items()}
        self.secrets = GivenSecrets(work.secrets, access.target, access.sandbox)
        program = (probe.sandbox and probe.sandbox.program_in_image) or access.target.connection
        self.folder = program.cwd or (access.sandbox.staged.cwd if access.sandbox.staged else "")
        given = settings_of(program.argv[1:], program.env)
        self._settings = [(name, value) for name, value in given if not self.is_secret(value)]
        self.known = KnownValues(self._settings)
        self.history = CallHistory(self.known, self.is_secret)
        self.places = Places()
        self.fixtures = {fixture.tool: fixture.arguments for fixture in reversed(access.fixtures)}
        self.references: set[str] = set()
        """The names of parameters that refused a new value and took one that exists."""
        self.blobs: list[str] = []
        """The latest files that replies held, in base64."""
        self.random = Random()
        self.hangs = 0
        self.slow_failures: set[tuple[str, bool]] = set()
        """The failures of its API that it has been slow over, each with whether the tool reads."""
        self.has_met_silence = False
        self.working: dict[str, JsonObject] = {}
        """By tool, arguments that it has answered with success."""
        self.first_listed = inventory.tools
        """The tools as the running process first listed them."""
        self.last_answered: Exchange | None = None
        self.mutated = False
        self.is_outdated = False
        """A command has reset the user's files, of which the sandbox holds a copy."""
        self._unanswered: dict[str, Exchange] = {}
        self._frame_faults: defaultdict[str, list[Finding]] = defaultdict(list)
        self._needs_restart = False
        self._next_open_world_call = 0.0

    @property
    def has_network(self) -> bool:
        sandbox = self.probe.sandbox
        return sandbox is None or not any(
            held.startswith(("no_network", "allowed_hosts")) for held in sandbox.record.guarantees
        )

    @property
    def has_private_files(self) -> bool:
        return self.probe.sandbox is not None and "private_files" in self.probe.sandbox.record.guarantees

    @property
    def is_sealed(self) -> bool:
        """Whether all that a call changes is thrown away with the sandbox."""
        return self.probe.sandbox is not None and self.probe.sandbox.record.is_sealed

    async def look_around(self) -> None:
        self.places = await find_places(self._settings, self.folder, self.probe.sandbox if self.is_sealed else None)

    async def look_for_listed_files(self, listings: Iterable[PastCall]) -> None:
        if self.probe.sandbox and self.is_sealed:
            names = (str(fact.value) for call in listings for fact in call.facts)
            await learn_from_a_listing(dict.fromkeys(names), self.places, self.probe.sandbox)

    async def locate(self, value: str) -> str:
        """The file or folder in a sealed sandbox that a tool's argument stands for. It is empty if there is none."""
        assert self.probe.sandbox
        return await locate(value, self.places, self.probe.sandbox)

    def seed(self, seed: str) -> None:
        """On a live target, markers stay random: an earlier run's may still be there."""
        if self.is_sealed:
            self.random.seed(seed)

    def new_marker(self) -> str:
        while (marker := new_marker(self.random)) in self.history.births:
            pass
        return marker

    def is_secret(self, text: str) -> bool:
        return self.work.scrub(text) != text or bool(self.secrets.names_in(text))

    def note_blobs(self, exchange: Exchange) -> None:
        blocks = (exchange.result or {}).get("content")
        found = [
            value for path, value in leaves(blocks) if path[-1:] in (("blob",), ("data",)) and isinstance(value, str)
        ]
        self.blobs = [*self.blobs, *found][-2:]

    def cannot_serve(self, exchange: Exchange) -> bool:
        """Whether no other arguments would help."""
        if exchange.upstream.unanswered:
            return not (self.probe.upstream and self.probe.upstream.has_replies) or exchange.failure is not None
        return bool(exchange.why_not_served or error_text.NO_NETWORK.search(exchange.text)) and not exchange.succeeded

    def why_withheld(self, tool: Tool) -> str:
        """It is empty if the tool may be called."""
        return self.probe.with_why_live(why_withheld(tool.definition, self.access.approvals, is_sealed=self.is_sealed))

    async def request(self, method: str, params: JsonObject, timeout: float | None = None) -> Exchange:
        """With its forms filled in. A pattern approves no confirmation: that may be all that guards the real data."""
        name = text_at(params, "name")
        reads = method != "tools/call" or declared_effect(self.probe.tools.get(name, {})) == "reads"
        may_confirm = name in self.access.approvals.tools if method == "tools/call" else None
        user = FormFiller(name, self.known, self.is_sealed, only_reads=reads, may_confirm=may_confirm)
        exchange = await self.probe.request(method, params, timeout=timeout, ask_user=user.answer)
        exchange.has_guessed_answers, exchange.declined_form = user.has_guessed, user.declined
        if user.secret_field:
            message = f"Its form asks for `{user.secret_field}`."
            self.probe.report(FORM_ASKS_FOR_SECRET.at(place_of(exchange.request), message))
        return exchange

    def repeatable_calls(self) -> dict[str, JsonObject]:
        """By tool, arguments that have worked and may be sent again."""
        return {name: arguments for name, arguments in self.working.items() if self.may_repeat(name)}

    def may_repeat(self, name: str) -> bool:
        """On a live target a write is not sent twice, whatever was approved."""
        tool = self.tools[name]
        return not self.why_withheld(tool) and (self.is_sealed or declared_effect(tool.definition) == "reads")

    async def send(self, method: str, params: JsonObject, timeout: float | None = None) -> Exchange:
        """A request that has hung once is not waited for again. Raises TargetError if the server will not restart."""
        key = canonical([method, params])
        if key in self._unanswered:
            return self._unanswered[key]
        await self.ensure_running()
        self._frame_faults[""] += self.probe.take_findings()
        exchange = await self.request(method, params, timeout)
        self._frame_faults[params["name"] if method == "tools/call" else ""] += self.probe.take_findings()
        if exchange.failure is None:
            self.last_answered = exchange
        elif exchange.failure.kind == "unfinished":
            self._unanswered[key] = exchange
        elif exchange.failure.kind in ("crashed", "timeout", "unreachable"):
            self.note_stopped()
            if exchange.failure.kind == "timeout":
                self._unanswered[key] = exchange
                self.hangs += 1
        return exchange

    async def call(self, tool: Tool, arguments: JsonObject) -> Exchange:
        if tool.reaches_out and not self.is_sealed:
            await asyncio.sleep(self._next_open_world_call - time.monotonic())
            self._next_open_world_call = time.monotonic() + OPEN_WORLD_INTERVAL
        exchange = await self.send("tools/call", {"name": tool.name, "arguments": arguments})
        if exchange.succeeded and not tool.reads and tool.is_named({"shutdown", "exit", "quit", "restart"}):
            self.note_stopped()  # It may end now, as it was asked to.
        self.mutated |= not tool.risk.read_only and (exchange.succeeded or exchange.failure is not None)
        return exchange

    async def ping(self) -> Exchange:
        """Any answer shows life, even that there is no such method."""
        exchange = await self.send(self.probe.ping_method, {}, PING_SECONDS)
        self.last_answered = None
        return exchange

    def claim_frame_faults(self, tools: Iterable[str] | None) -> list[Finding]:
        """Those seen in calls of these tools (of any, if None) or outside calls. The rest wait for their own case."""
        self._frame_faults[""] += self.probe.take_findings()
        owners = list(self._frame_faults) if tools is None else ["", *tools]
        return [finding for owner in owners for finding in self._frame_faults.pop(owner, [])]

    def note_stopped(self) -> None:
        self._needs_restart, self.last_answered = True, None

    async def ensure_running(self) -> None:
        if self._needs_restart:
            await self.restart()

    async def restart(self, *, politely: bool = False) -> None:
        await self.probe.stop(politely=politely)
        await self.probe.restart()
        self._needs_restart = False
        self.last_answered = None
        self.first_listed = await self.probe.list_tools() if self.tools else []


@asynccontextmanager
async def open_server(work: Work, access: Access) -> AsyncIterator[Server]:
    async with list_server(work, access) as listed:
        yield await server_of(work, access, listed)


async def server_of(work: Work, access: Access, listed: ListedServer) -> Server:
    server = Server(work, access, *listed)
    await server.look_around()
    return server
