"""What the cases of a plan are made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.ids import stable_slugs
from ghostlab_formats.jobs.plan import Case, CaseKind, Execution, Suite
from ghostlab_formats.targets.contract import ToolContract
from ghostlab_mcp.widgets import is_visible_to
from ghostlab_wire.v1.discovery import SuggestArgumentsResponse
from ghostlab_wire.v1.planner import BuildPlanRequest


@dataclass
class Basis:
    request: BuildPlanRequest
    suggested: SuggestArgumentsResponse

    @cached_property
    def tools(self) -> list[ToolContract]:
        return self.request.contract.tools if self.request.contract else []

    @cached_property
    def definitions(self) -> dict[str, JsonObject]:
        return self.request.inventory.tools_by_name()

    @cached_property
    def slugs(self) -> dict[str, str]:
        return stable_slugs(tool.name for tool in self.tools)

    @cached_property
    def fixtures(self) -> dict[str, JsonObject]:
        """Of several for one tool, the first."""
        return {fixture.tool: fixture.arguments for fixture in reversed(self.request.fixtures)}

    @cached_property
    def safe_tool(self) -> ToolContract | None:
        """Of the read-only tools that an agent sees, the one whose call is the most likely to succeed."""
        worked = {sample.tool for sample in self.request.samples.samples if sample.status == "ok"}

        def doubts(tool: ToolContract) -> tuple[bool, int]:
            is_known_to_work = tool.name in self.fixtures or tool.name in worked
            return not is_known_to_work, len(tool.params.required)

        offered = (tool for tool in self.tools if is_visible_to(self.definitions.get(tool.name, {}), "model"))
        usable = [tool for tool in offered if tool.risk.read_only and self.arguments(tool.name) is not None]
        return min(usable, key=doubts, default=None)

    @cached_property
    def _sampled(self) -> dict[str, JsonObject | None]:
        return {sample.tool: sample.arguments for sample in self.request.samples.samples if sample.status == "ok"}

    def arguments(self, tool: str) -> JsonObject | None:
        """The user's own, else those of a sample that worked, else a guess from the schema."""
        sources = (self.fixtures, self._sampled, self.suggested.arguments)
        return next((source[tool] for source in sources if source.get(tool) is not None), None)


def new_case(
    suite: Suite, name: str, kind: CaseKind, title: str, reason: str, tools: list[str], /, **execution: Any
) -> Case:
    return Case(
        id=f"{suite}-{name}",
        suite=suite,
        kind=kind,
        title=title,
        reason=reason,
        tools=tools,
        execution=Execution(**execution),
    )
