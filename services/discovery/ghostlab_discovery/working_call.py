"""Finding a call of a tool that succeeds, with values from fixtures, the schema and the server's other tools."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from ghostlab_discovery.replies import error_text
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import Trial, Trials
from ghostlab_discovery.values.maker import Maker, Value
from ghostlab_discovery.values.words import is_wait, words
from ghostlab_formats.document import JsonObject, canonical

MOST_GUESSES = 8
MOST_OPEN_WORLD_GUESSES = 2
MOST_TEACHERS = 6


class Search(NamedTuple):
    """The call that ended a search: the first to succeed or to show a fault, or else the first that was refused."""

    arguments: JsonObject
    made_up: bool
    trial: Trial

    @property
    def succeeded(self) -> bool:
        return self.trial.reading == "success"


class WorkingCalls:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._fixtures = {fixture.tool: fixture.arguments for fixture in reversed(server.request.fixtures)}
        self._asked: set[str] = set()

    def has_fixture(self, tool: Tool) -> bool:
        return tool.name in self._fixtures

    def maker(self, tool: Tool) -> Maker:
        return Maker(tool.name, self._server.known)

    async def find(self, tool: Tool, preferred: JsonObject | None = None, *, learn: bool = True) -> Search | None:
        """None means that no arguments could be made. A fixture is the only thing tried for its tool.

        With `learn`, other tools may be called first, for values.
        """
        self._asked.add(tool.name)
        if tool.name in self._fixtures:
            return await self.attempt(tool, Value(self._fixtures[tool.name], made_up=False))
        if tool.required and learn:
            await self._learn_from_other_tools(tool)
        first = None
        for guess in islice(
            self.guesses(tool, preferred), MOST_OPEN_WORLD_GUESSES if tool.reaches_out else MOST_GUESSES
        ):
            search = await self.attempt(tool, guess)
            if search.succeeded or (search.trial.is_faulty and search.trial.reading in ("lost", "breakdown")):
                return search
            first = first or search
            if error_text.NO_NETWORK.search(search.trial.exchange.text):
                break
        return first

    async def attempt(self, tool: Tool, arguments: Value) -> Search:
        trial = await Trials(self._server).attempt_call(tool, arguments.data)
        if trial.reading == "success" and (result := trial.exchange.result) is not None:
            self._server.working[tool.name] = arguments.data
            self._server.known.learn(tool.name, arguments.data, result.get("structuredContent") or trial.exchange.text)
        return Search(arguments.data, arguments.made_up, trial)

    def guesses(self, tool: Tool, preferred: JsonObject | None = None) -> Iterator[Value]:
        """Distinct arguments that satisfy the schema, the likeliest to succeed first."""
        maker = self.maker(tool)
        made = maker.arguments(tool.input)
        # The planner guesses from the schema alone, so only what the user wrote in its place goes first.
        planned = Maker(tool.name).arguments(tool.input) if preferred is not None and maker.has_used_known else made
        is_edited = all(each.data != preferred for each in planned[:1])
        required = [Value(each.data | _short_waits(tool, maker), each.made_up) for each in made]
        certain = {canonical(each.data) for each in required if not each.made_up}
        known = [preferred if is_edited else None, self._server.working.get(tool.name)]
        given = [Value(each, canonical(each) not in certain) for each in known if each is not None]
        seen = set()
        for guess in chain(given, required[:6], _with_an_option(tool, maker, required[:1]), required[6:]):
            if (key := canonical(guess.data)) not in seen and not tool.input.rejects(guess.data):
                seen.add(key)
                yield guess

    async def _learn_from_other_tools(self, tool: Tool) -> None:
        """Calls the read-only tools that need the least, and whose names are closest, such as a list for a get."""
        subject = {word for name in (tool.name, *tool.required) for word in words(name)}
        teachers = [other for other in self._teachers if other is not tool]
        teachers.sort(key=lambda other: (bool(other.required), -len(subject & self._teachers[other])))
        for teacher in teachers[:MOST_TEACHERS]:
            if teacher.name not in self._asked:
                await self.find(teacher)

    @cached_property
    def _teachers(self) -> dict[Tool, set[str]]:
        """Each with the words of its name."""
        return {
            tool: set(words(tool.name))
            for tool in self._server.tools.values()
            if not tool.required or "list" in words(tool.name)
            if tool.risk.read_only and not tool.reaches_out and not tool.needs_tasks
        }


def _short_waits(tool: Tool, maker: Maker) -> JsonObject:
    """A tool that waits as long as it is told to must not be left to its default."""
    waits: JsonObject = {}
    for name, schema in tool.input.properties.items():
        is_a_number = any(shape.type in ("integer", "number") for shape in schema.shapes)
        if is_a_number and is_wait(name) and "timeout" not in words(name) and name not in tool.required:
            waits.update((name, choice.data) for choice in maker.choices(schema, name)[:1])
    return waits


def _with_an_option(tool: Tool, maker: Maker, bases: list[Value]) -> Iterator[Value]:
    """For a tool that needs one of its optional parameters."""
    for base in bases:
        for name, schema in tool.input.properties.items():
            if name not in base.data:
                choices = [choice for choice in maker.choices(schema, name) if choice.data not in ("", None, [])]
                yield from (Value(base.data | {name: choice.data}) for choice in choices[:1])
