"""`annotations`: whether `readOnlyHint` is true, by watching what calls change."""

from itertools import islice

from ghostlab_discovery.budget import CallBudget
from ghostlab_discovery.cases.context import CaseContext, CaseSkippedError
from ghostlab_discovery.effects.watch import Effect, Watch
from ghostlab_discovery.history import PastCall
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.maker import Value
from ghostlab_formats.checks.finding_kinds import safety
from ghostlab_formats.checks.findings import Severity, tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import object_at, text_at
from ghostlab_formats.reports.results import SkipReason
from ghostlab_formats.text.wording import count

MOST_RESOURCES_WATCHED = 2
OTHER_VALUES_TRIED = 2
MOST_SWITCHINGS = 4


async def run(context: CaseContext) -> str:
    named = [tool for tool in context.server.tools.values() if tool.name in context.case.tools and tool.reads]
    readers = sorted(
        (tool for tool in named if tool in context.working.callable_tools), key=lambda tool: len(tool.required)
    )
    watcher = _Watcher(context)
    await watcher.check_readers(readers)
    if not watcher.watched:
        reason: SkipReason = "needs_fixture" if readers else "not_applicable"
        raise CaseSkippedError(reason, "No read succeeded while its effects could be seen.")
    return f"Watched {len(watcher.watched)} of {count(len(named), 'read-only tool')}."


class _Watcher:
    def __init__(self, context: CaseContext) -> None:
        self._context = context
        self._server = context.server
        self._watch = Watch(context.server)
        self._budget = CallBudget(
            3 * len(context.server.tools), context.limits.seconds * max(1, len(context.server.tools) / 50)
        )
        self._reported: set[str] = set()
        self.watched: set[str] = set()

    async def check_readers(self, tools: list[Tool]) -> None:
        """A write may happen only on a tool's first call, and a tool's witnesses are those called before it.

        So the tools go in one order, then on a fresh server in the other, and last with data.
        """
        await self._watch_in_order(tools)
        if len(self.watched) > 1 and self._server.start_seconds <= self._context.limits.restart_seconds:
            await self._server.restart()
        self._watch.forget()
        await self._watch_in_order([tool for tool in reversed(tools) if not tool.reaches_out], with_other_values=True)
        if self._reported:
            self._server.note_stopped()
        if self._context.working.writers:
            # Many reads work, or show anything, only once something has been written.
            await self._context.working.survey_all()
            self._watch.forget()
            await self._watch_in_order([tool for tool in tools if not tool.reaches_out])

    async def _watch_in_order(self, tools: list[Tool], *, with_other_values: bool = False) -> None:
        for resource in self._server.inventory.resources[:MOST_RESOURCES_WATCHED]:
            if uri := text_at(resource, "uri"):
                await self._watch.add(uri, "resources/read", {"uri": uri})
        for tool in tools:
            if tool.name in self._reported or not self._budget.spend():
                continue
            await self._watch.settle()
            search = await self._context.working.find(tool, learn=False)
            if search is None or not search.succeeded or search.trial.exchange.upstream.is_played:
                continue
            if self._watch.sees_anything:
                self.watched.add(tool.name)
            if await self._is_innocent(tool, search, with_other_values):
                await self._watch.add_tool(tool, search.arguments)

    async def _is_innocent(self, tool: Tool, search: PastCall, with_other_values: bool) -> bool:
        plain, others = search.arguments, self._other_values(tool, search)
        effects = await self._effects_of(tool, search)
        for arguments in [*_switched(tool, plain), *(others if with_other_values else [])]:
            if not effects:
                search = await self._context.working.attempt(tool, arguments.data)
                effects = await self._effects_of(tool, search)
        self._server.working[tool.name] = plain
        if not effects:
            return True
        self._watch.forget(tool.name)
        is_sure = any(effect.is_conclusive for effect in effects) or await self._happens_again(tool, search, others)
        # A tool that is read-only only by its name has promised nothing.
        has_promised = object_at(tool.definition, "annotations").get("readOnlyHint")
        self._accuse(tool, search, effects, "error" if is_sure and has_promised else "warning")
        return False

    def _other_values(self, tool: Tool, search: PastCall) -> list[Value]:
        if self._context.working.has_fixture(tool) or not search.arguments:
            return []
        others = (guess for guess in self._context.working.guesses(tool) if guess.data != search.arguments)
        return list(islice(others, OTHER_VALUES_TRIED))

    async def _happens_again(self, tool: Tool, search: PastCall, others: list[Value]) -> bool:
        """With the same values, with others, or on a fresh server."""
        for arguments in (Value(search.arguments), *others):
            if await self._effects_of(tool, await self._context.working.attempt(tool, arguments.data)):
                return True
        await self._server.restart()
        await self._watch.effects(of=tool.name)
        return bool(await self._effects_of(tool, await self._context.working.attempt(tool, search.arguments)))

    async def _effects_of(self, tool: Tool, search: PastCall) -> list[Effect]:
        effects = await self._watch.effects(of=tool.name)
        if not effects or search.trial.reading == "lost":
            return []
        return await self._watch.without_chance(effects, search.trial.exchange.duration_ms / 1000)

    def _accuse(self, tool: Tool, search: PastCall, effects: list[Effect], severity: Severity) -> None:
        self._reported.add(tool.name)
        message = f"After a call, {effects[0].description}."
        evidence = [*effects[0].evidence[:1], search.trial.exchange, *effects[0].evidence[1:]]
        self._context.trials.report(
            safety.READ_ONLY_TOOL_WRITES.at(tool_place(tool.name), message, severity=severity), *evidence
        )


def _switched(tool: Tool, arguments: JsonObject) -> list[Value]:
    """The call with its flags and enums in each of their positions, since a write may hide behind `mark_read: true`."""
    positions = {
        name: members
        for name, schema in tool.input.properties.items()
        for shape in schema.shapes
        if (members := shape.members or ([True, False] if shape.type == "boolean" else []))
    }
    turns = 0 if tool.reaches_out else min(max(map(len, positions.values()), default=0), MOST_SWITCHINGS)
    calls = (arguments | {name: each[turn % len(each)] for name, each in positions.items()} for turn in range(turns))
    return [Value(call) for call in calls if call != arguments and tool.input.accepts(call)]
