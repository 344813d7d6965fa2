"""A call of each tool that succeeds, with the calls that must come before it."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice

from ghostlab_discovery.budget import LIMITS, MOST_HANGS, CallLimits
from ghostlab_discovery.history import PastCall, is_answered_alike, with_ancestors
from ghostlab_discovery.reach.calling import Repeater, make_call
from ghostlab_discovery.reach.ownership import is_guarded
from ghostlab_discovery.reach.search import Search, has_data, merit
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.known import described_things
from ghostlab_discovery.values.maker import Maker, Value
from ghostlab_discovery.values.words import words
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.text.wording import count

MOST_TEACHERS = 6
MOST_LIVE_GUESSES = 8
MOST_OPEN_WORLD_GUESSES = 2
LONGEST_SETUP = 25


class WorkingCalls:
    def __init__(
        self, server: Server, limits: CallLimits = LIMITS["default"], *, may_write: bool = False, seed: str = ""
    ) -> None:
        """With `may_write`, tools are called to make what other tools need."""
        self.server = server
        self.found: dict[str, PastCall] = {}
        """By tool, the best call so far."""
        self.linked: dict[str, PastCall] = {}
        """By tool, a call that refers to something which the same tool made."""
        self.survey: list[PastCall] = []
        """The calls that succeeded while every tool was first tried, in their order."""
        self.limits = limits
        self._seed = seed
        self._may_write = may_write
        self._asked: set[str] = set()
        self._supplied: set[tuple[str, str]] = set()
        self._last_tries: dict[str, int] = {}
        self._guesses: Counter[str] = Counter()
        self._is_surveyed = False
        self._setups: dict[PastCall, list[PastCall]] = {}

    def has_fixture(self, tool: Tool) -> bool:
        return tool.name in self.server.fixtures

    def maker(self, tool: Tool) -> Maker:
        return Maker(tool.name, self.server.known)

    @cached_property
    def callable_tools(self) -> list[Tool]:
        tools = self.server.tools.values()
        return [tool for tool in tools if not self.server.why_withheld(tool)]

    @cached_property
    def writers(self) -> list[Tool]:
        """Those that need the least come first."""
        tools = [tool for tool in self.callable_tools if self._may_write and not tool.reads and not tool.removes]
        return sorted(tools, key=lambda tool: (bool(tool.required) and not tool.creates, len(tool.required)))

    async def first(self, tool: Tool) -> PastCall | None:
        """The tool's best call, which may have been made already. None means that no arguments could be made."""
        await self.survey_all()
        if tool.name not in self.found:
            await self._reach(tool)
        return self.found.get(tool.name)

    async def find(self, tool: Tool, *, learn: bool = True) -> PastCall | None:
        """A call made just now. With `learn`, other tools may be called first, for what this one needs."""
        if not learn:
            known = self.found.get(tool.name)
            again = await make_call(self.server, known.step) if known else None
            return (
                again
                if again and (again.succeeded or self._is_surveyed)
                else await self._search(tool, puts_files=False)
            )
        await self.survey_all()
        earlier = self.found.get(tool.name)
        if earlier is None:
            return await self.first(tool)
        repeater = Repeater(self.server)
        again = await repeater.repeat(earlier) if not tool.removes or not earlier.succeeded else None
        if earlier.succeeded and not (again and (again.succeeded or again.trial.reading == "lost")):
            return await self.restage(earlier) or await self._search(tool) or again
        return again

    async def attempt(self, tool: Tool, arguments: JsonObject) -> PastCall:
        return await make_call(self.server, Step(tool=tool.name, arguments=arguments))

    def guesses(self, tool: Tool) -> Iterator[Value]:
        """Distinct arguments that satisfy the schema, with no call made."""
        first = Search(self.server, tool, puts_files=False).first_guess()
        made = [*([] if first is None else [Value(first)]), *self.maker(tool).arguments(tool.input)]
        return iter({canonical(each.data): each for each in made}.values())

    async def survey_all(self) -> None:
        """Calls the writes in rounds, since one may need what a later one makes. Then the reads have data."""
        if self._is_surveyed or not self.writers:
            return
        self._is_surveyed, start = True, len(self.server.history.calls)
        # Whichever case asks first, the survey and that case each draw the same markers.
        drawn = self.server.random.getstate()
        self.server.seed(self._seed)
        readers = [
            tool for tool in self.callable_tools if tool.reads and (self.server.is_sealed or not tool.reaches_out)
        ]
        for tool in readers:
            if not tool.required:
                await self._keep(tool, await self._search(tool))
        await self.server.look_for_listed_files(self.found.values())
        for number in range(self.limits.rounds):
            before = self._worked()
            for tool in [*self.writers, *readers]:
                if self._is_worth_a_try(tool, is_first=not number):
                    await self._reach(tool, is_retry=bool(number))
            await self.server.work.progress(
                "stage", f"{self._worked()} of {count(len(self.server.tools), 'tool')} worked so far"
            )
            if self._worked() == before or not any(self._is_worth_a_try(tool) for tool in [*self.writers, *readers]):
                break
        for tool in readers:
            if self.has_worked(tool) and (again := await Repeater(self.server).repeat(self.found[tool.name])):
                await self._keep(tool, again)
        self.survey = self.server.history.calls[start:]
        if self.server.is_sealed:
            self.server.random.setstate(drawn)

    async def stage(self, call: PastCall) -> tuple[Repeater, list[PastCall]]:
        """Makes anew what the call needs, and returns those calls."""
        repeater = Repeater(self.server)
        return repeater, await repeater.repeat_all(self._setups.get(call, with_ancestors([call])[:-1]))

    async def restage(self, call: PastCall) -> PastCall | None:
        """The call again, on things of its own. The shortest setup that lets it succeed is remembered."""
        for setup in [self._setups[call]] if call in self._setups else self.possible_setups(call):
            self._setups[call] = setup
            repeater, made = await self.stage(call)
            if (again := await repeater.repeat(call)).succeeded:
                self._setups[again] = made
                return again
        del self._setups[call]
        return None

    def setup_of(self, call: PastCall) -> list[PastCall]:
        return self._setups[call]

    def lists_about(self, tool: Tool) -> list[PastCall]:
        """The working reads that need no argument, and are closest to the tool."""
        tools = [each for each in self._teachers if not each.required and self.has_worked(each)]
        closest = sorted(tools, key=lambda each: -len(tool.subject & each.subject))[:2]
        return [self.found[each.name] for each in closest if not self.found[each.name].trial.is_faulty]

    def suppliers(self, tool: Tool) -> list[PastCall]:
        """The working writes that are likeliest to make what this tool acts on."""
        required = [slot for slot in tool.slots if slot.param in tool.required]
        needed = {word for slot in required for word in (*slot.words, *described_things(slot.description))}

        def closeness(call: PastCall) -> tuple[int, ...]:
            assert call.tool
            shared = len(tool.subject & call.tool.subject)
            return (
                bool(shared),
                tool.subject == call.tool.subject,
                call.tool.creates,
                shared,
                len(needed & call.tool.subject),
            )

        others = [self.found[each.name] for each in self.writers if each is not tool and self.has_worked(each)]
        return sorted(others, key=closeness, reverse=True)

    async def _reach(self, tool: Tool, *, is_retry: bool = False) -> None:
        self._asked.add(tool.name)
        if tool.required and not self._is_surveyed:
            await self._learn_from_other_tools(tool)
        if not tool.removes and not (is_retry and self._is_unchanged_for(tool)):
            await self._keep(tool, await self._search(tool, is_retry=is_retry))
        # What is to be removed is made for the purpose, so that other tools keep what they work on.
        if tool.removes or (is_retry and not tool.reads):
            for supplier in self._suppliers_to_try(tool):
                if self.has_worked(tool) or (tool.name in self.found and not self._is_worth_a_try(tool)):
                    break
                made = supplier and await self.restage(supplier)
                near = [each.number for each in [*self._setups[made], made]] if made else []
                await self.learn_new_ids(made) if made else None
                await self._keep(
                    tool, await self._search(tool, near, is_retry=tool.removes and tool.name in self.found)
                )

    def _is_unchanged_for(self, tool: Tool) -> bool:
        """Whether the search would begin as it did the last time, on a server that nothing new has worked on."""
        last, self._last_tries[tool.name] = self._last_tries.get(tool.name), self._worked()
        return last == self._worked()

    def _suppliers_to_try(self, tool: Tool) -> list[PastCall | None]:
        close = self.suppliers(tool)
        # Beside the closest, the one that writes the most, and the latest, which this tool may have to follow.
        richest, latest = (
            sorted(close, key=key)[:1] for key in (lambda call: -len(call.born), lambda call: -call.number)
        )
        chosen = [
            call
            for call in dict.fromkeys([*close[:1], *richest, *latest, *close[1:2]])
            if (tool.name, call.step.tool) not in self._supplied
        ]
        self._supplied.update((tool.name, call.step.tool) for call in chosen)
        return [*chosen] if chosen or not tool.removes else [None]

    async def _search(
        self,
        tool: Tool,
        near: Collection[int] = (),
        *,
        is_retry: bool = False,
        puts_files: bool = True,
    ) -> PastCall | None:
        if (fixture := self.server.fixtures.get(tool.name)) is not None:
            call = await self.attempt(tool, fixture)
            if call.succeeded or not self.server.is_sealed:
                return call
        most = self.limits.guesses // (5 if is_retry or not puts_files else 2 if near or tool.removes else 1)
        if not self.server.is_sealed:
            most = MOST_OPEN_WORLD_GUESSES if tool.reaches_out else min(most, MOST_LIVE_GUESSES)
        search = Search(self.server, tool, near, puts_files=puts_files)
        found = await search.run(most)
        self._guesses[tool.name] += len(search.calls)
        if found and found.succeeded and not tool.reads and not tool.removes:
            return await self._enriched(tool, found)
        return found

    async def _enriched(self, tool: Tool, plain: PastCall) -> PastCall:
        if any(slot.is_sql for slot in tool.slots):
            await self.learn_new_ids(plain)
            rich = await Search(self.server, tool, [plain.number]).run(2)  # A row for the table that it may have made.
        else:
            rich = await self._with_extras(tool, plain, Repeater(self.server))
            if rich and plain.references and not is_answered_alike(rich, plain):  # It may work only once on a thing.
                rich = await self._with_extras(tool, plain, (await self.stage(plain))[0])
        if rich and rich.succeeded and (links := rich.links_to_its_own_kind):
            # Every later chain would be a call longer for it, so the rules on references get it to themselves.
            self.linked[tool.name], repeater = rich, Repeater(self.server)
            repeater.renew(rich)
            rich = await self.attempt(
                tool, {name: value for name, value in repeater.step_of(rich).arguments.items() if name not in links}
            )
        if rich is None and tool.creates and plain.born and self.server.is_sealed:
            rich = await Repeater(self.server).repeat(plain)  # A link needs two ends, and a list two items.
        best = rich if rich and is_answered_alike(rich, plain) else plain
        best.faults = [*plain.faults, *([*rich.faults, rich.trial] if rich and not rich.succeeded else [])]
        await self.learn_new_ids(best)
        return best

    async def _with_extras(self, tool: Tool, plain: PastCall, repeater: Repeater) -> PastCall | None:
        repeater.renew(plain)
        return await Search(self.server, tool, [plain.number]).enrich(repeater.step_of(plain).arguments)

    async def learn_new_ids(self, write: PastCall) -> None:
        """A write may not say which id it gave, and a list does."""
        for call in self.lists_about(write.tool) if write.tool and write.born and self._takes_ids else []:
            await make_call(self.server, call.step)

    async def _keep(self, tool: Tool, call: PastCall | None) -> None:
        """A success is never given up for a refusal, and no fault is forgotten."""
        earlier = self.found.get(tool.name)
        if call is None:
            return
        best, other = (call, earlier) if earlier is None or merit(call) >= merit(earlier) else (earlier, call)
        if other:
            best.faults = [*best.faults, *other.faults, *([other.trial] if other.trial.is_faulty else [])]
        self.found[tool.name] = best

    def has_worked(self, tool: Tool) -> bool:
        return tool.name in self.found and self.found[tool.name].succeeded

    def _worked(self) -> int:
        return sum(call.succeeded for call in self.found.values())

    def _is_worth_a_try(self, tool: Tool, *, is_first: bool = False) -> bool:
        call = self.found.get(tool.name)
        if self.server.hangs >= MOST_HANGS or (
            call and (call.trial.reading == "lost" or self.server.cannot_serve(call.trial.exchange))
        ):
            return False
        if self._guesses[tool.name] >= 2.5 * self.limits.guesses:
            return False
        if call is None:
            return is_first or is_guarded(self.server, tool)
        return not call.succeeded or (tool.reads and not has_data(call))

    def possible_setups(self, call: PastCall) -> list[list[PastCall]]:
        """What gave its values, then the writes on the same things, then all earlier writes. Last, nothing."""
        ancestors = with_ancestors([call])[:-1]
        earlier = [each for each in self.server.history.calls if each.number < call.number and each.writes]
        earlier = [each for each in earlier if not (each.tool and each.tool.removes)]
        same = [each for each in earlier if call.references and call.references <= each.references]
        related = [each for each in earlier if call.references & each.references]
        options = [
            ancestors,
            *(with_ancestors([*ancestors, *more[:LONGEST_SETUP]]) for more in (same, related, earlier)),
            [],
        ]
        return list(map(list, dict.fromkeys(map(tuple, options))))

    async def _learn_from_other_tools(self, tool: Tool) -> None:
        """Calls the reads that need the least, and whose names are closest, such as a list for a get."""
        subject = {word for name in (tool.name, *tool.required) for word in words(name)}
        teachers = [other for other in self._teachers if other is not tool]
        teachers.sort(key=lambda other: (bool(other.required), -len(subject & other.subject)))
        for teacher in islice(teachers, MOST_TEACHERS):
            if teacher.name not in self._asked:
                await self._reach(teacher)

    @cached_property
    def _takes_ids(self) -> bool:
        return any(slot.is_id or slot.is_sql for tool in self.callable_tools for slot in tool.slots)

    @cached_property
    def _teachers(self) -> list[Tool]:
        return [
            tool
            for tool in self.callable_tools
            if tool.reads and not tool.reaches_out and (not tool.required or "list" in words(tool.name))
        ]
