"""An agent CLI at work in a sandbox: one process for each turn, and one session across them."""

import posixpath
import uuid
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace

from ghostlab_formats.agents.models import ModelChoice, Role, Usage
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.document import utf8
from ghostlab_formats.errors import AgentError, GhostlabError, HarnessError, UsageError
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, Program, SandboxConfig, SandboxNeed
from ghostlab_formats.security.sandbox_backends import SANDBOX_BACKENDS
from ghostlab_models.agents.adapter import KEY_VARIABLE, Adapter, AgentSetup
from ghostlab_models.agents.catalogue import adapter_of
from ghostlab_models.agents.turn import LONGEST_DETAIL, CliTurn, is_provider_failure
from ghostlab_models.endpoint import no_key
from ghostlab_models.errors import ModelUnavailableError
from ghostlab_models.meter import Meter
from ghostlab_models.names import legal_name
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Completed, Sandbox

# Snapshots of a sandbox skip `.cache`, so a CLI's own files never count as the agent's work.
HOMES = f"{SANDBOX_ROOT}/.cache/agents"
_LONGEST_SERVER_NAME = 24
_MOST_OUTPUT = 64 * 2**20


def need_of(choice: ModelChoice) -> SandboxNeed:
    """A CLI with a login of its own may reach its vendor's hosts. Any other needs no network."""
    runtime, config = _runtime_of(choice), choice.sandbox or SandboxConfig()
    adapter = adapter_of(runtime.backend)
    if adapter.has_own_login(runtime):
        hosts = sorted({*config.allowed_hosts, *adapter.hosts_for(runtime)})
        config = config.model_copy(update={"allowed_hosts": hosts})
    # A sandbox on the user's machine shows a program the paths that it is declared with.
    named = [runtime.working_directory, *runtime.options.get("add_dirs", []), *runtime.options.get("plugin_dirs", [])]
    argv = [_program_of(choice), *filter(None, named), *runtime.extra_args]
    return SandboxNeed(config=config, programs=[Program(argv=argv, env=runtime.env, cwd=config.workdir)])


class AgentSession:
    def __init__(
        self, choice: ModelChoice, adapter: Adapter, meter: Meter, sandbox: Sandbox, env: dict[str, str]
    ) -> None:
        self.remembers = adapter.runtime.keeps_session
        self.server_names: dict[str, str] = {}
        """The real names of the servers, by those that the CLI knows."""
        self._choice = choice
        self._adapter = adapter
        self._meter = meter
        self._sandbox = sandbox
        self._env = env
        self._session_id: str | None = None
        self._session_total = Usage()

    @property
    def usage(self) -> Usage:
        return self._meter.usage

    async def say(self, prompt: str) -> CliTurn:
        """A turn that goes wrong comes back with its `failure`. A spent budget or a missing program is raised."""
        adapter, requests_before = self._adapter, self.usage.requests
        if not self.remembers or self._session_id is None:
            self._session_id, self._session_total, prompt = None, Usage(), adapter.opening(prompt)
        await self._meter.check_budget()
        done = await self._run(prompt)
        turn = adapter.parse(done.stdout, done.stderr, adapter.setup.servers)
        turn.exit_code, turn.timed_out = done.exit_code, done.timed_out
        self._session_id = turn.session_id or self._session_id
        if adapter.proxy is None:
            await self._book_reported_usage(turn)
        turn.failure = self._failure(turn, done, model_answered=self.usage.requests > requests_before)
        for call in turn.tool_calls:
            call.server = self.server_names.get(call.server, call.server)
        return turn

    async def _run(self, prompt: str) -> Completed:
        runtime, proxy = self._adapter.runtime, self._adapter.proxy
        launch = self._adapter.launch(self._session_id)
        cwd = posixpath.join(self._adapter.setup.cwd or "", runtime.working_directory)
        program = Program(
            argv=[_program_of(self._choice), *launch.arguments],
            # OpenCode believes PWD rather than its real working directory.
            env=self._env | {"PWD": posixpath.normpath(self._sandbox.path(cwd))} | launch.env | runtime.env,
            cwd=self._sandbox.path(cwd),
        )
        process = await self._sandbox.spawn(program)
        async with proxy.supervising(process) if proxy else nullcontext():
            return await process.communicate(utf8(prompt), self._choice.timeout_seconds, _MOST_OUTPUT)

    async def _book_reported_usage(self, turn: CliTurn) -> None:
        used = await self._adapter.reported_usage(turn, self._sandbox)
        if not used.tokens:
            return
        if self._adapter.reports_session_total:
            used, self._session_total = used.since(self._session_total), used
        await self._meter.record(self._adapter.runtime.providers_model, used)

    def _failure(self, turn: CliTurn, done: Completed, *, model_answered: bool) -> GhostlabError | None:
        label, proxy = self._choice.label, self._adapter.proxy
        broke = bool(turn.error or done.exit_code)
        words = (turn.error or done.stderr.strip() or f"exit code {done.exit_code}")[-LONGEST_DETAIL:]
        if proxy and proxy.failure and (broke or proxy.halted.is_set() or proxy.last_reply_is_flawed):
            return proxy.failure
        if done.timed_out:
            return HarnessError(
                f"{label} gave no reply in {self._choice.timeout_seconds:g} s. Raise `timeout_seconds`."
            )
        if missing := [self.server_names[name] for name in turn.unattached if name in self.server_names]:
            return HarnessError(f"{label} could not attach {', '.join(missing)}, so it had none of those tools.")
        if turn.lacks:
            return HarnessError(f"{label} needs {turn.lacks} for a tool of its own. Install it where the agent runs.")
        if done.truncated:
            return AgentError(f"{label} printed more than {_MOST_OUTPUT // 2**20} MiB in one turn.")
        if broke and is_provider_failure(words):
            return ModelUnavailableError(f"{label} could not use its model: {words}")
        if broke and not model_answered:
            return HarnessError(f"{label} stopped before its model had answered: {words}")
        return AgentError(f"{label} failed: {words}") if broke else None


@asynccontextmanager
async def open_agent(
    work: Work, choice: ModelChoice, role: Role, sandbox: Sandbox, setup: AgentSetup
) -> AsyncIterator[AgentSession]:
    """`sandbox` was leased for `sandbox_needed(choice)`."""
    runtime, home = _runtime_of(choice), sandbox.path(f"{HOMES}/{uuid.uuid4().hex[:8]}")
    kind = adapter_of(runtime.backend)
    names = {legal_name(name, _LONGEST_SERVER_NAME): name for name in setup.servers}
    setup = replace(setup, servers={alias: setup.servers[name] for alias, name in names.items()})
    if role == "user":
        setup = AgentSetup(instructions=setup.instructions, cwd=setup.cwd, own_tools=False)
    async with AsyncExitStack() as stack:
        proxy, env = (
            None,
            {"HOME": home, "XDG_CACHE_HOME": sandbox.path(f"{HOMES}/cache"), "XDG_CONFIG_HOME": f"{home}/.config"},
        )
        if not _is_logged_in(choice, sandbox):
            from ghostlab_models.proxy import open_proxy  # aiohttp is slow to import.

            proxy = await stack.enter_async_context(open_proxy(work, choice, role, sandbox))
            env |= {KEY_VARIABLE: proxy.key} if proxy else _stored_login(work, choice, sandbox)
        adapter = kind(runtime, setup, home, proxy, choice.custom_agent)
        await _put_files(sandbox, adapter)
        session = AgentSession(choice, adapter, proxy.meter if proxy else Meter(work, choice, role), sandbox, env)
        session.server_names = names
        yield session


def _runtime_of(choice: ModelChoice) -> AgentRuntime:
    return choice.runtime or AgentRuntime.model_validate({"backend": choice.backend, "model": choice.model})


def _program_of(choice: ModelChoice) -> str:
    in_image = choice.sandbox.codex_bin if choice.sandbox and choice.backend == "codex" else None
    return in_image or _runtime_of(choice).program


def _is_logged_in(choice: ModelChoice, sandbox: Sandbox) -> bool:
    runtime = _runtime_of(choice)
    has_providers = (
        SANDBOX_BACKENDS[sandbox.record.backend].takes_policies and choice.sandbox and choice.sandbox.providers
    )
    return bool(has_providers) or adapter_of(runtime.backend).has_own_login(runtime)


def _stored_login(work: Work, choice: ModelChoice, sandbox: Sandbox) -> dict[str, str]:
    """Only the `local` backend on the user's own machine can see a login that the CLI has stored."""
    kind, staged = adapter_of(_runtime_of(choice).backend), choice.sandbox and choice.sandbox.staged
    if sandbox.record.backend != "local" or work.settings.shared or not staged:
        raise ModelUnavailableError(
            f"{no_key(choice)} To use the CLI's own login, put {kind.credentials[0]} in its `env`, "
            "or pass --sandbox local."
        )
    return {kind.login_variable: staged.env.get(kind.login_variable) or f"{staged.home}/{kind.login_folder}"}


async def _put_files(sandbox: Sandbox, adapter: Adapter) -> None:
    skills = f"{adapter.home}/{adapter.skills_folder}"
    files = {f"{adapter.home}/{name}": utf8(text) for name, text in adapter.files().items()}
    await sandbox.put_files(files | {f"{skills}/.keep": b""})
    for name, folder in adapter.setup.skills.items():
        done = await sandbox.run(Program(argv=["cp", "-RL", sandbox.path(folder), f"{skills}/{legal_name(name)}"]))
        if done.exit_code:
            raise UsageError(f"The skill {name} is not in the agent's sandbox: {done.stderr.strip()}")
