"""The steps that the lab takes around a conversation, unseen by the agent: the starting state, and the end state."""

from collections.abc import Iterator

from ghostlab_conversation.environment import Environment
from ghostlab_conversation.workspace import check_program, workspace_of
from ghostlab_formats.conversations.expected import StateCheck, StateStep
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import canonical
from ghostlab_formats.errors import HarnessError, TargetError
from ghostlab_formats.files import temporary_path
from ghostlab_formats.jobs.assertions import PLACEHOLDER
from ghostlab_formats.reports.results import excerpt
from ghostlab_formats.security.sandbox import SANDBOX_ROOT
from ghostlab_formats.targets.inventory import input_schema
from ghostlab_formats.text.wording import gist
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.proxy import RecordingProxy
from ghostlab_mcp.proxy.gate import why_withheld_now
from ghostlab_mcp.steps.files import as_reply, file_step
from ghostlab_mcp.steps.memory import StepMemory, filled

LONGEST_SHOWN = 300

_COPY_OF_THE_WORKSPACE = f"{SANDBOX_ROOT}/.cache/workspace"


class StateSteps:
    """A step that cannot be taken raises: the scenario or the server is then at fault, and never the agent."""

    def __init__(self, environment: Environment, scenario: Scenario) -> None:
        self._environment = environment
        self._scenario = scenario
        self._memory = StepMemory()
        self._copies = 0

    async def prepare(self) -> Scenario:
        """Returns the scenario with the values that its starting state saved."""
        _require_saved_names(self._scenario)
        for number, step in enumerate(self._scenario.initial_state, start=1):
            if problem := self._problem(step, await self._take(step)):
                raise HarnessError(f"Step {number} of `initial_state` failed, so the agent was not asked. {problem}")
        at_the_start = dict(self._memory.saved)
        for step in self._scenario.expected_outcome.end_state:
            if step.compares or (step.save and any(each.compares for each in self._end_state)):
                self._memory.remember(step, exchange := await self._take(step))
                self._memory.save(step, exchange)
        self._memory.saved = at_the_start
        told = {
            key: str(filled(getattr(self._scenario, key), at_the_start))
            for key in ("opening_message", "goal", "persona")
        }
        return self._scenario.model_copy(update=told)

    async def check(self) -> list[StateCheck]:
        checks = []
        for step in self._end_state:
            problem = self._problem(step, await self._take(step))
            call = f"{step.label} {canonical(self._memory.fill(step).arguments)}" if step.arguments else step.label
            detail = f"After the conversation, {call}: {problem or 'as expected'}"
            checks.append(StateCheck(passed=not problem, detail=self._environment.work.scrub(detail)))
            if self._memory.unsaved(step):  # The later steps would ask for something that is not there.
                break
        return checks

    @property
    def _end_state(self) -> list[StateStep]:
        return self._scenario.expected_outcome.end_state

    def _problem(self, step: StateStep, exchange: Exchange) -> str:
        def shown(text: str) -> str:
            return excerpt(self._environment.work.scrub(text), LONGEST_SHOWN)

        self._memory.save(step, exchange)
        if step.expect == "success" and not exchange.succeeded:
            return f"It failed: {gist(shown(exchange.text))}"
        if step.expect == "refusal" and exchange.succeeded:
            return f"It should have failed, and gave {shown(exchange.text) or 'nothing'}"
        if wrong := self._memory.mismatches(step, exchange):
            return "; ".join(f"Expected {each.expected}, and got {shown(each.got)}" for each in wrong)
        unsaved = self._memory.unsaved(step) if exchange.succeeded else []
        return f"The result has no '{unsaved[0]}' at {step.save[unsaved[0]]}" if unsaved else ""

    async def _take(self, step: StateStep) -> Exchange:
        step = self._memory.fill(step)
        if step.command:
            return await self._run(step)
        if not step.needs_server:
            return await self._in_the_workspace(step)
        proxy = await self._proxy_for(step)
        if step.tool:
            return await self._call(proxy, step)
        if proxy.probe.sandbox is None or not proxy.probe.sandbox.record.is_sealed:
            raise HarnessError(f"The step {step.label} needs {step.server} to be in a sealed sandbox.")
        return await file_step(proxy.probe.sandbox, step)

    async def _proxy_for(self, step: StateStep) -> RecordingProxy:
        """The lab uses its probe directly, so that nothing is recorded, broken on purpose or kept from it."""
        named = [proxy for name, proxy in self._environment.toolbox.proxies.items() if step.server in ("", name)]
        found = [
            proxy
            for proxy in named
            if not step.tool or any(tool.get("name") == step.tool for tool in await proxy.probe.list_tools())
        ]
        if len(found) != 1:
            problem = "several servers have it. Add `server`" if found else "there is no such tool or server"
            raise HarnessError(f"The scenario has the step {step.label}, and {problem}.")
        return found[0]

    async def _call(self, proxy: RecordingProxy, step: StateStep) -> Exchange:
        from ghostlab_mcp.validation import misfit  # jsonschema is slow to import.

        if reason := await why_withheld_now(proxy.probe, step.tool, self._environment.participants.approvals):
            raise HarnessError(f"The scenario's step {step.tool} was not taken: {reason}.")
        is_filled_in = not PLACEHOLDER.search(canonical(step.arguments))
        if is_filled_in and (problem := misfit(input_schema(proxy.probe.tools[step.tool]), step.arguments)):
            raise HarnessError(f"The arguments of the scenario's step {step.tool} do not fit the tool: {problem}.")
        exchange = await proxy.probe.call_tool(step.tool, step.arguments)
        if exchange.why_not_served:
            raise HarnessError(f"The scenario's step {step.tool} was not served. {exchange.why_not_served}")
        if exchange.failure:
            raise TargetError(f"The scenario's step {step.tool} got no reply: {exchange.failure}")
        return exchange

    async def _in_the_workspace(self, step: StateStep) -> Exchange:
        sandbox, agent = self._environment.sandboxes["agent"], self._environment.participants.agent
        folder = workspace_of(agent, sandbox)
        if (
            step.put_file
            and sandbox.record.backend == "local"
            and not sandbox.path(folder).startswith(sandbox.path(SANDBOX_ROOT))
        ):
            raise HarnessError(f"The step {step.label} would write in your own folder. Give the agent a `workspace`.")
        return await file_step(sandbox, step, folder)

    async def _run(self, step: StateStep) -> Exchange:
        """In a sandbox of its own, so that the agent can neither read the check nor change it."""
        participants, sandboxes = self._environment.participants, self._environment.sandboxes
        sandbox, program = sandboxes["checks"], check_program(step)
        program.argv = [str(word) for word in filled(program.argv, self._memory.saved)]
        if "agent" in sandboxes:
            self._copies += 1
            copy = f"{_COPY_OF_THE_WORKSPACE}-{self._copies}"
            with temporary_path() as archive:
                left_out = [".cache", ".venv", "node_modules"]
                await sandboxes["agent"].get_archive(
                    workspace_of(participants.agent, sandboxes["agent"]), archive, exclude=left_out
                )
                await sandbox.put_archive(archive, copy)
            program.env["GHOSTLAB_WORKSPACE"] = sandbox.path(copy)
        program.env["GHOSTLAB_SESSION"] = self._environment.session
        done = await sandbox.run(program, timeout=participants.request_timeout)
        if done.timed_out or done.truncated:
            raise HarnessError(f"The command {step.label} ran past --timeout, or printed without end.")
        if done.exit_code == 1:
            return as_reply(step, f"exit code 1. {done.stderr or done.stdout}".strip(), is_error=True)
        if done.exit_code:  # As with `grep` and `diff`, the check itself broke.
            words = gist(self._environment.work.scrub(done.stderr))
            raise HarnessError(f"The command {step.label} exited with {done.exit_code}, not 0 or 1. {words}".strip())
        return as_reply(step, done.stdout.removesuffix("\n"))


def _require_saved_names(scenario: Scenario) -> None:
    """A misspelt name would be sent as it is, and the agent blamed. With nothing saved, braces are just text."""
    saved = {name for step in scenario.state_steps for name in step.save}
    if saved and (unknown := sorted(set(_names_in(scenario.state_steps)) - saved)):
        raise HarnessError(f"A step of the scenario uses '{unknown[0]}', and no step saves that.")


def _names_in(steps: list[StateStep]) -> Iterator[str]:
    for step in steps:
        yield from PLACEHOLDER.findall(canonical(step.model_dump(mode="json", exclude={"put_file"})))
