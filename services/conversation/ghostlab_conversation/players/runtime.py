"""An agent CLI that the lab configures itself: Codex, Copilot, OpenCode or Claude Code."""

import posixpath
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from ghostlab_conversation.attachment import serve_urls
from ghostlab_conversation.players.base import Player, Seat, Utterance
from ghostlab_conversation.prompts import briefing, skills_of
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.models import Usage
from ghostlab_models.agents import AgentSession, Briefing, open_agent


@asynccontextmanager
async def open_runtime(seat: Seat) -> AsyncIterator[Player]:
    async with AsyncExitStack() as stack:
        told = Briefing(
            servers=await serve_urls(seat.toolbox, seat.leased(), stack),
            instructions=briefing(seat.actor, seat.subject, with_skills=False),
            skills={skill.name: posixpath.dirname(skill.path) for skill in skills_of(seat.actor, seat.subject)},
            cwd=seat.actor.cwd,
            writes=seat.scenario is None or bool(seat.subject and seat.subject.kind == "skill"),
        )
        async with open_agent(seat.work, seat.model(), seat.role, seat.leased(), told) as agent:
            yield RuntimePlayer(seat, agent)


class RuntimePlayer(Player):
    is_briefed = True

    def __init__(self, seat: Seat, agent: AgentSession) -> None:
        super().__init__(seat)
        self._agent = agent

    @property
    def remembers(self) -> bool:
        return self._agent.remembers

    @property
    def usage(self) -> Usage:
        return self._agent.usage

    async def speak(self, prompt: str, turn: int) -> Utterance:
        said = Utterance.of(await self._agent.say(prompt))
        # Some of these programs go on without a server, and say nothing of it.
        if not said.failure and (missing := self.seat.toolbox.never_reached):
            said.failure = HarnessError(f"{self.seat.actor.label} did not attach the server {', '.join(missing)}.")
        return said
