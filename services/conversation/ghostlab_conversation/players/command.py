"""A player that is the user's own command, run once for each turn."""

import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from ghostlab_conversation.attachment import serve_urls, write_config
from ghostlab_conversation.players.base import Player, PlayerContext, Utterance, out_of_time
from ghostlab_conversation.players.spending import Spending, open_spending
from ghostlab_conversation.rewiring import Rewiring
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.agents.runner import PROMPT_PLACEHOLDER
from ghostlab_formats.errors import AgentError, GhostlabError, HarnessError
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed
from ghostlab_models import ModelUnavailableError
from ghostlab_models.agents import CliTurn, is_provider_failure, parse_turn
from ghostlab_sandbox import Completed
from ghostlab_wire.v1.conversation import Actor

LONGEST_ARGUMENT = 128 * 1024 - 1
LONGEST_CAUSE = 500


def command_need(actor: Actor) -> SandboxNeed:
    return SandboxNeed(config=actor.sandbox or SandboxConfig(), programs=[_declared(actor)])


@asynccontextmanager
async def open_command(context: PlayerContext) -> AsyncIterator[Player]:
    program, sandbox, subject = _declared(context.actor), context.leased(), context.subject
    async with AsyncExitStack() as stack:
        urls = await serve_urls(context.toolbox, sandbox, stack)
        rewiring = Rewiring([server.target for server in subject.servers] if subject else [], urls)
        program.argv, program.env = rewiring.command(program.argv), rewiring.env(context.actor.runner)
        if subject:
            config = await write_config(subject, context.toolbox, urls, sandbox, stack)
            program.env |= {"REHEARSAL_TARGET_ID": subject.id, "REHEARSAL_MCP_CONFIG": config}
        spending = await stack.enter_async_context(open_spending(context))
        program.env |= spending.env
        yield CommandPlayer(context, program, spending, expected=rewiring.rewired)


def _declared(actor: Actor) -> Program:
    return Program(argv=actor.runner.command, env=dict(actor.runner.env), cwd=actor.cwd)


class CommandPlayer(Player):
    def __init__(self, context: PlayerContext, program: Program, spending: Spending, expected: set[str]) -> None:
        super().__init__(context)
        self._runner = context.actor.runner
        self._program = program
        self._expected = expected
        self._session = str(uuid.uuid4()) if self._runner.kind == "copilot-session" else None
        self._spending = spending

    @property
    def remembers(self) -> bool:
        """A Codex session that named no thread cannot be resumed, so it is sent the whole transcript."""
        return self._runner.kind != "process" and self._session is not None

    @property
    def usage(self) -> Usage:
        return self._spending.usage

    async def speak(self, prompt: str, turn: int) -> Utterance:
        done = await self.context.leased().run(
            self._program.model_copy(update={"argv": self._command(prompt)}),
            stdin=prompt.encode(errors="replace") if self._runner.prompt_mode == "stdin" else b"",
            timeout=self._runner.timeout_seconds,
        )
        if done.truncated:
            done = replace(done, stdout=done.stdout[:LONGEST_CAUSE])
        parsed = parse_turn(self._runner.parser, done.stdout, done.stderr, list(self.context.toolbox.proxies))
        # Codex states the total of its session.
        await self._spending.note(parsed.usage, is_total=self.remembers and self._runner.parser == "codex-json")
        self._session = self._session or parsed.session_id
        said = Utterance.of(parsed)
        said.exit_code, said.timed_out, said.stdout, said.stderr = (
            done.exit_code,
            done.timed_out,
            done.stdout,
            done.stderr,
        )
        said.session_id, said.failure = parsed.session_id or self._session, self._failure(done, parsed)
        return said

    def _command(self, prompt: str) -> list[str]:
        command, mode = list(self._program.argv), self._runner.prompt_mode
        if self._session and self._runner.kind == "codex-session":
            after = command.index("exec") + 1
            command[after:after] = ["resume", self._session]
        elif self._session and self._runner.kind == "copilot-session":
            before = next(index for index, word in enumerate(command) if word in ("-p", "--prompt"))
            command[before:before] = ["--session-id", self._session]
        if mode == "stdin":
            return command
        argument = prompt.replace("\0", "").encode(errors="replace")
        if len(argument) > LONGEST_ARGUMENT:
            raise HarnessError("The prompt is too long for a command line. Set the runner's `prompt_mode` to `stdin`.")
        if mode == "append-arg":
            return [*command, argument.decode()]
        return [word.replace(PROMPT_PLACEHOLDER, argument.decode()) for word in command]

    def _failure(self, done: Completed, parsed: CliTurn) -> GhostlabError | None:
        who = f"The {self.context.role}'s command"
        if self._spending.failure:
            return self._spending.failure
        if done.timed_out:
            return out_of_time(self.context)
        if done.truncated:
            return AgentError(f"{who} printed without end, and was stopped.")
        cause = ""
        if done.exit_code or parsed.error:
            words = self.context.work.scrub(parsed.error or done.stderr.strip() or done.stdout.strip())[-LONGEST_CAUSE:]
            ending = f"exited with code {done.exit_code}" if done.exit_code else "reported an error"
            cause = f"{who} {ending}" + (f": {words}" if words else ".")
            if is_provider_failure(words):
                return ModelUnavailableError(cause)
        if missing := self._unattached(parsed):
            return HarnessError(
                f"The {self.context.role} did not attach the server {', '.join(missing)}. {cause}".strip()
            )
        return AgentError(cause) if cause else None

    def _unattached(self, parsed: CliTurn) -> list[str]:
        toolbox = self.context.toolbox
        failed = {*self._expected.intersection(toolbox.never_reached), *parsed.unattached}
        return [name for name in toolbox.proxies if name in failed]
