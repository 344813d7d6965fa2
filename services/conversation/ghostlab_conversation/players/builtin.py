"""The lab's own agent loop: a model, the servers' tools, and tools of its own for skills."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ghostlab_conversation.players.base import Player, PlayerContext, PlayerReply, out_of_time
from ghostlab_conversation.players.own_tools import OwnTools
from ghostlab_conversation.prompts import briefing, is_about_skills, skills_of
from ghostlab_conversation.toolbox import OfferedTool, result_text
from ghostlab_conversation.workspace import workspace_of
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import AgentError
from ghostlab_models import Chat, Model, ToolAnswer, ToolRequest, open_model
from ghostlab_models.time_limits import time_limit

MOST_STEPS = 40
LONGEST_RESULT = 100_000


@asynccontextmanager
async def open_builtin(context: PlayerContext) -> AsyncIterator[Player]:
    async with open_model(context.work, context.model(), context.role) as model:
        yield BuiltinPlayer(context, model)


class BuiltinPlayer(Player):
    is_briefed = True

    def __init__(self, context: PlayerContext, model: Model) -> None:
        super().__init__(context)
        self._model = model
        self._chat: Chat | None = None
        self._tools: dict[str, OfferedTool] = {}
        self._own: OwnTools | None = None
        if context.sandbox and is_about_skills(context.participant, context.subject):
            skills = skills_of(context.participant, context.subject)
            self._own = OwnTools(context.sandbox, workspace_of(context.participant, context.sandbox), skills)

    @property
    def usage(self) -> Usage:
        return self._model.usage

    async def speak(self, prompt: str, turn: int) -> PlayerReply:
        self._chat = self._chat or await self._open_chat()
        said = PlayerReply()
        try:
            async with time_limit(self.context.participant.runner.timeout_seconds):
                await self._work_on(self._chat, prompt, said)
        except TimeoutError:
            said.failure, said.timed_out = out_of_time(self.context), True
        said.exit_code = 1 if said.failure else 0
        return said

    async def _open_chat(self) -> Chat:
        definitions = await self._take_offer()
        told = briefing(self.context.participant, self.context.subject, with_skills=False)
        parts = [told, self._own.instructions if self._own else "", *await self.context.toolbox.instructions()]
        return self._model.chat("\n\n".join(filter(None, parts)), definitions)

    async def _take_offer(self) -> list[JsonObject]:
        self._tools = await self.context.toolbox.offer()
        served = {name: tool.definition | {"name": name} for name, tool in self._tools.items()}
        return list(((self._own.definitions if self._own else {}) | served).values())

    async def _changed_offer(self) -> list[JsonObject] | None:
        return await self._take_offer() if self.context.toolbox.may_have_changed else None

    async def _work_on(self, chat: Chat, prompt: str, said: PlayerReply) -> None:
        step = await chat.say(prompt, await self._changed_offer())
        for _ in range(MOST_STEPS):
            if not step.calls:
                said.text = step.text
                return
            said.asides += filter(None, [step.text])
            results = [await self._carry_out(request, said) for request in step.calls]
            step = await chat.answer(results, await self._changed_offer())
        said.failure = AgentError(
            f"The {self.context.role} called tools {MOST_STEPS} times in a row, and never replied."
        )

    async def _carry_out(self, request: ToolRequest, said: PlayerReply) -> ToolAnswer:
        tool = self._tools.get(request.name)
        if tool is None and self._own and request.name in self._own.definitions:
            own = await self._own.call(request.name, request.arguments or {})
            said.builtin_calls.append(own.model_copy(update={"index": len(said.builtin_calls) + 1}))
            return ToolAnswer(request, (own.error or own.result)[:LONGEST_RESULT], is_error=own.status == "failed")
        if tool is None or request.arguments is None:
            problem = "The arguments are not a JSON object." if tool else f"There is no tool {request.name}."
            refused = ToolCall(tool=request.name, status="failed", arguments=request.raw_arguments, error=problem)
            said.builtin_calls.append(refused.model_copy(update={"index": len(said.builtin_calls) + 1}))
            return ToolAnswer(request, problem, is_error=True)
        call = await self.context.toolbox.proxies[tool.server].call_tool(tool.definition["name"], request.arguments)
        return ToolAnswer(request, result_text(call)[:LONGEST_RESULT], is_error=call.status != "completed")
