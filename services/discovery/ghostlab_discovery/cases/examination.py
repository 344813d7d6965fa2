"""What every kind of case is given, and how it says that it cannot run."""

from dataclasses import dataclass, field
from random import Random

from ghostlab_discovery.budget import Limits
from ghostlab_discovery.refusals import excuse_for, fixture_advice
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import LONGEST_PAYLOAD, Trials
from ghostlab_discovery.values.maker import NO_VALUES
from ghostlab_discovery.working_call import Search, WorkingCalls
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import TargetError
from ghostlab_formats.plan import Case
from ghostlab_formats.results import Interaction, Screenshot, SkipReason


class CaseSkippedError(Exception):
    def __init__(self, reason: SkipReason, detail: str, advice: str = "") -> None:
        super().__init__(f"{detail} {advice}".strip())
        self.advice = advice
        self.reason: SkipReason = reason


class CaseFailedError(Exception):
    """The case's own expectation was not met. A fault of a known kind is reported as a finding instead."""


@dataclass
class Examination:
    case: Case
    server: Server
    working: WorkingCalls
    trials: Trials
    limits: Limits
    random: Random
    screenshots: list[Screenshot] = field(default_factory=list)
    interactions: list[Interaction] = field(default_factory=list)

    def tool(self, name: str = "") -> Tool:
        name = name or self.case.execution.tool
        if name not in self.server.tools:
            raise TargetError(f"The server has no tool '{name}'. If that is meant, run `discover` and `plan` again.")
        if self.server.tools[name].needs_tasks:
            raise CaseSkippedError("not_applicable", f"{name} runs only as a task.")
        return self.server.tools[name]

    def require_approval(self, tool: Tool) -> None:
        if reason := self.server.why_withheld(tool):
            raise CaseSkippedError("needs_approval", f"{tool.name} was not called: {reason}.")

    async def search(self, tool: Tool, preferred: JsonObject | None = None) -> Search:
        search = await self.working.find(tool, preferred)
        if search is None:
            raise CaseSkippedError("needs_fixture", f"For {tool.name}, {NO_VALUES}.", fixture_advice(tool, {}))
        return search

    def skip_if_excused(self, tool: Tool, search: Search, *, is_fixture: bool) -> None:
        if excuse := excuse_for(tool, search, self.server, is_fixture=is_fixture):
            said = self.trials.quote(" ".join(search.trial.exchange.text.split()), LONGEST_PAYLOAD)
            raise CaseSkippedError(excuse.reason, f"{tool.name} refused our arguments ({said}).", excuse.advice)
