"""An agent CLI with no tools, as a generator or a judge."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from ghostlab_formats.agents.models import ModelChoice, Role, Usage
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import AgentError, HarnessError, InterruptedWorkError, UsageError
from ghostlab_models.agents.adapter import AgentSetup
from ghostlab_models.agents.session import AgentSession, need_of, open_agent
from ghostlab_models.errors import ModelUnavailableError
from ghostlab_models.model import Chat, Model, ModelStep, ToolAnswer
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Sandbox, lease

_PROCESSES_AT_ONCE = 4


@asynccontextmanager
async def open_cli_model(work: Work, choice: ModelChoice, role: Role, sandbox: Sandbox | None) -> AsyncIterator[Model]:
    async with AsyncExitStack() as stack:
        if sandbox is None:
            try:
                sandbox = await stack.enter_async_context(lease(work, need_of(choice)))
            except InterruptedWorkError:
                raise
            except (HarnessError, UsageError) as error:
                raise ModelUnavailableError(f"{choice.label} has no sandbox to run in: {error}") from None
        yield _CliModel(work, choice, role, sandbox, stack)


class _CliModel(Model):
    """Each chat is a session of its own, and all share one sandbox."""

    def __init__(self, work: Work, choice: ModelChoice, role: Role, sandbox: Sandbox, stack: AsyncExitStack) -> None:
        self.label = choice.label
        self.turns = asyncio.Semaphore(_PROCESSES_AT_ONCE)
        self._work = work
        self._choice = choice
        self._role = role
        self._sandbox = sandbox
        self._stack = stack
        self._sessions: list[AgentSession] = []

    @property
    def usage(self) -> Usage:
        return sum((session.usage for session in self._sessions), Usage())

    def chat(
        self, instructions: str = "", tools: Sequence[JsonObject] = (), *, schema: JsonObject | None = None
    ) -> Chat:
        if tools:
            raise UsageError(f"{self.label} brings its own agent loop. Use a runner of kind `runtime` for it.")
        return _CliChat(self, instructions)

    async def start_session(self, instructions: str) -> AgentSession:
        setup = AgentSetup(instructions=instructions, own_tools=False)
        opening = open_agent(self._work, self._choice, self._role, self._sandbox, setup)
        session = await self._stack.enter_async_context(opening)
        session.remembers = True
        self._sessions.append(session)
        return session


class _CliChat(Chat):
    def __init__(self, model: _CliModel, instructions: str) -> None:
        self._model = model
        self._instructions = instructions
        self._session: AgentSession | None = None

    async def say(self, text: str, tools: Sequence[JsonObject] | None = None) -> ModelStep:
        try:
            async with self._model.turns:
                self._session = self._session or await self._model.start_session(self._instructions)
                turn = await self._session.say(text)
            if turn.failure:
                raise turn.failure
        except (InterruptedWorkError, ModelUnavailableError):
            raise
        except (AgentError, HarnessError, UsageError) as error:
            raise ModelUnavailableError(str(error)) from None
        return ModelStep(turn.text)

    async def answer(self, results: Sequence[ToolAnswer], tools: Sequence[JsonObject] | None = None) -> ModelStep:
        raise HarnessError(f"{self._model.label} was given no tools, so it has no calls to be answered.")
