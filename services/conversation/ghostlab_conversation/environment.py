"""Sets up an agent with its servers, and its user if it has one, and takes it all down again."""

import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from ghostlab_conversation.players import has_own_tools, needs_sandbox, open_player, uses_tools
from ghostlab_conversation.players.base import Player, PlayerContext
from ghostlab_conversation.toolbox import Toolbox
from ghostlab_conversation.workspace import checks_need, workspace_need
from ghostlab_formats.agents.models import Role, UsageByRole, merge_usage
from ghostlab_formats.conversations.expected import StateStep
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.security.given_secrets import GivenSecrets
from ghostlab_formats.security.sandbox import SandboxNeed
from ghostlab_mcp.apps.browser import LazyBrowser
from ghostlab_mcp.probe import Probe, sandbox_need
from ghostlab_mcp.proxy import RecordingProxy
from ghostlab_mcp.proxy.faults import FaultSchedule
from ghostlab_mcp.upstream.traffic import NO_STAND_IN
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Sandbox, lease_all
from ghostlab_wire.v1.conversation import Participant, Participants


@dataclass
class Environment:
    """It stays readable once it is taken down, or if it never got set up, for the record of what ran."""

    work: Work
    participants: Participants
    scenario: Scenario | None = None
    """None for a single task, which has no user."""
    sandboxes: dict[str, Sandbox] = field(default_factory=dict)
    """By `agent`, `user`, `server:<id>`, `checks` or `browser`."""
    players: dict[Role, Player] = field(default_factory=dict)
    toolbox: Toolbox = field(init=False)
    browser: LazyBrowser | None = None
    session: str = field(default_factory=lambda: str(uuid.uuid4()))

    def __post_init__(self) -> None:
        self.toolbox = Toolbox(self.work, {})
        servers = self.participants.subject.servers
        if self.participants.apps_mode and self.scenario and servers and uses_tools(self.participants.agent):
            self.browser = LazyBrowser(servers[0].sandbox)

    @property
    def usage(self) -> UsageByRole:
        return merge_usage({role: player.usage} for role, player in self.players.items())

    @property
    def logs(self) -> dict[str, str]:
        text = "".join(f"== {name} ==\n{box.log}\n" for name, box in self.sandboxes.items() if box.log)
        return {"sandbox.log": text} if text else {}

    def locate(self, path: str) -> str:
        """Where a path of the agent's sandbox really is."""
        return self.sandboxes["agent"].path(path) if "agent" in self.sandboxes else path

    @asynccontextmanager
    async def set_up(self) -> AsyncIterator[None]:
        """No server starts here: each starts when the agent first asks it for something."""
        async with AsyncExitStack() as stack:
            if needs := self._needs():
                leased = await stack.enter_async_context(lease_all(self.work, list(needs.values())))
                self.sandboxes = dict(zip(needs, leased, strict=True))
            if self._needs_servers:
                self.toolbox = Toolbox(self.work, await self._open_proxies(stack))
            if self.browser:
                await stack.enter_async_context(self.browser.housed_in(self.sandboxes["browser"]))
            for role, participant in self._actors().items():
                self.players[role] = await stack.enter_async_context(open_player(self._context(role, participant)))
            yield

    @property
    def _steps(self) -> list[StateStep]:
        return self.scenario.state_steps if self.scenario else []

    @property
    def _needs_servers(self) -> bool:
        return uses_tools(self.participants.agent) or any(step.needs_server for step in self._steps)

    def _actors(self) -> dict[Role, Participant]:
        agent: dict[Role, Participant] = {"agent": self.participants.agent}
        return agent | {"user": self.participants.user} if self.scenario else agent

    def _needs(self) -> dict[str, SandboxNeed]:
        needs: dict[str, SandboxNeed | None] = {
            role: needs_sandbox(participant) for role, participant in self._actors().items()
        }
        agent = self.participants.agent
        uses_files = any(not step.needs_server for step in self._steps) and agent.runner.kind != "http"
        if not needs["agent"] and (uses_files or has_own_tools(agent, self.participants.subject)):
            needs["agent"] = workspace_need(agent)
        needs["checks"] = checks_need(agent, self._steps)
        if self._needs_servers:
            for server in self.participants.subject.servers:
                needs[f"server:{server.target.id}"] = sandbox_need(server.target, server.sandbox)
        needs["browser"] = self.browser.need if self.browser else None
        return {name: need for name, need in needs.items() if need}

    async def _open_proxies(self, stack: AsyncExitStack) -> dict[str, RecordingProxy]:
        proxies = {}
        faults = FaultSchedule(self.scenario.faults if self.scenario else [])
        withheld = self.scenario.forbidden_tools if self.scenario else set()
        for server in self.participants.subject.servers:
            sandbox = self.sandboxes.get(f"server:{server.target.id}")
            probe = Probe(self.work, server.target, sandbox, timeout=self.participants.request_timeout)
            await stack.enter_async_context(probe)
            if probe.upstream and self.scenario:
                stack.enter_context(probe.upstream.playing(self.scenario.upstream))
            proxies[server.target.id] = RecordingProxy(
                probe,
                approvals=self.participants.approvals,
                faults=faults,
                allowed_tools=server.tools,
                withheld_tools=withheld,
                secrets=GivenSecrets(self.work.secrets, server.target, server.sandbox),
            )
        needs_a_stand_in = self.scenario and (self.scenario.upstream or self.scenario.expected_outcome.sent)
        if needs_a_stand_in and not any(proxy.probe.upstream for proxy in proxies.values()):
            raise HarnessError(f"The scenario has `upstream` or `sent`. {NO_STAND_IN}")
        return proxies

    def _context(self, role: Role, participant: Participant) -> PlayerContext:
        # The user's seat has no subject and an empty toolbox, so that it cannot learn of the tools.
        is_agent = role == "agent"
        return PlayerContext(
            work=self.work,
            role=role,
            session=self.session if is_agent else str(uuid.uuid4()),
            participant=participant,
            scenario=self.scenario,
            sandbox=self.sandboxes.get(role),
            subject=self.participants.subject if is_agent else None,
            toolbox=self.toolbox if is_agent else Toolbox(self.work, {}),
        )
