"""An agent CLI that the lab configures itself: Codex, Copilot, OpenCode or Claude Code."""

import posixpath
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from ghostlab_conversation.attachment import serve_urls
from ghostlab_conversation.players.base import Player, PlayerContext, PlayerReply
from ghostlab_conversation.prompts import briefing, is_about_skills, skills_of
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.errors import HarnessError
from ghostlab_models.agents import AgentSession, AgentSetup, open_agent
from ghostlab_wire.participants import label_of


@asynccontextmanager
async def open_runtime(context: PlayerContext) -> AsyncIterator[Player]:
    has_skills = is_about_skills(context.participant, context.subject)
    async with AsyncExitStack() as stack:
        told = AgentSetup(
            servers=await serve_urls(context.toolbox, context.leased(), stack),
            instructions=briefing(context.participant, context.subject, with_skills=False),
            skills={
                skill.name: posixpath.dirname(skill.path) for skill in skills_of(context.participant, context.subject)
            },
            cwd=context.participant.cwd,
            writes=context.scenario is None
            or has_skills
            or any(step.get_file for step in context.scenario.state_steps),
            runs_commands=has_skills and "private_files" in context.leased().record.guarantees,
        )
        async with open_agent(context.work, context.model(), context.role, context.leased(), told) as agent:
            yield RuntimePlayer(context, agent)


class RuntimePlayer(Player):
    is_briefed = True

    def __init__(self, context: PlayerContext, agent: AgentSession) -> None:
        super().__init__(context)
        self._agent = agent

    @property
    def remembers(self) -> bool:
        return self._agent.remembers

    @property
    def usage(self) -> Usage:
        return self._agent.usage

    async def speak(self, prompt: str, turn: int) -> PlayerReply:
        said = PlayerReply.of(await self._agent.say(prompt))
        # Some of these programs go on without a server, and say nothing of it.
        if not said.failure and (missing := self.context.toolbox.never_reached):
            said.failure = HarnessError(
                f"{label_of(self.context.participant)} did not attach the server {', '.join(missing)}."
            )
        return said
