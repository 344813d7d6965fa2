"""Finding arguments that a tool accepts, by changing what each refusal is about."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.reach.calling import make_call
from ghostlab_discovery.reach.choices import Choices
from ghostlab_discovery.reach.hints import Hints
from ghostlab_discovery.reach.ownership import is_usable, keeps_to_own_data
from ghostlab_discovery.replies import error_text
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.data import nodes, with_value
from ghostlab_discovery.values.facts import data_of
from ghostlab_discovery.values.markers import is_marker, markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import is_wait
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.jobs.steps import Step
from ghostlab_mcp.exchange import Exchange

MOST_VALUES = 7
MOST_AFTER_AN_EMPTY_ANSWER = 3
MOST_WITHOUT_NEWS = 12
MOST_EXTRAS = 6

_FOUND_NOTHING = re.compile(r"\W*(no|0|found 0)\b.{0,80}$|\W*$", re.IGNORECASE | re.DOTALL)
_SIZES = {"limit", "size", "count", "top", "take", "first", "max"}


class _Guess(NamedTuple):
    arguments: JsonObject
    slot: Slot | None = None
    """The one that was changed."""


class Search:
    def __init__(
        self,
        server: Server,
        tool: Tool,
        near: Collection[int] = (),
        *,
        puts_files: bool = True,
        as_a_read: bool = False,
    ) -> None:
        self._server = server
        self._tool = tool
        self._choices = Choices(server, tool, near, puts_files=puts_files, as_a_read=as_a_read)
        self._tried: set[str] = set()
        self.calls: list[PastCall] = []

    def first_guess(self) -> JsonObject | None:
        arguments = self._tool.plain_arguments
        if arguments is None:
            return None
        for slot in self._tool.slots:
            # A tool that waits as long as it is told to must not be left to its default.
            waits = slot.is_number and is_wait(slot.name) and "timeout" not in slot.words and len(slot.path) == 1
            if slot.is_in(arguments) or waits:
                arguments = self._with(arguments, slot, self._first_value(slot, arguments))
            elif (slot.is_dry_run and slot.default) or (slot.words == ("confirm",) and self._server.is_sealed):
                arguments = self._with(arguments, slot, not slot.is_dry_run)
        return self._with_tables(arguments)

    async def run(self, most: int) -> PastCall | None:
        """The best call that was made: one with data, a success, or else the refusal that got furthest."""
        starts = [each for each in [self.first_guess()] if each is not None]
        paths: list[Iterator[_Guess]] = [map(_Guess, starts)]
        seen: set[tuple[object, ...]] = set()
        best, stale = None, 0
        while paths and len(self.calls) < most and stale < MOST_WITHOUT_NEWS:
            if (guess := next(paths[-1], None)) is None:
                paths.pop()
            elif call := await self._try(guess.arguments):
                hints = Hints("" if call.succeeded else call.trial.exchange.text, guess.arguments)
                quoted = [slot for slot in self._tool.slots if hints.quotes(slot)]
                is_news = (news := (hints.gist, *quoted)) not in seen
                is_further = is_news and (guess.slot not in quoted or guess.slot is None or guess.slot.is_place)
                stale = 0 if is_further else stale + 1
                if best is None or (merit(call), is_further) > (merit(best), False):
                    best = call
                if self._is_final(call):
                    break
                if call.succeeded:
                    most = min(most, len(self.calls) + MOST_AFTER_AN_EMPTY_ANSWER)
                if is_news:
                    seen.add(news)
                    paths.insert(len(paths) if is_further else 0, self._neighbours(guess.arguments, hints))
        return self._conclude(best)

    async def enrich(self, working: JsonObject) -> PastCall | None:
        """A write with its optional text and references too, so that it has something to show."""
        extras = [(slot, self._extra(slot)) for slot in self._tool.slots if not slot.is_in(working)]
        extras = [(slot, value) for slot, value in extras if value is not None][:MOST_EXTRAS]
        while extras and len(self.calls) < MOST_EXTRAS:
            arguments = working
            for slot, value in extras:
                arguments = self._with(arguments, slot, value)
            if (call := await self._try(arguments)) is None or call.succeeded or self._is_final(call):
                return self._conclude(call)
            hints = Hints(call.trial.exchange.text, arguments)
            slot, value = extras.pop(max(reversed(range(len(extras))), key=lambda index: hints.blame(extras[index][0])))
            if is_marker(value) and hints.quotes(slot) and hints.offers and self._may_be_sent(slot, hints.offers[0]):
                extras.append((slot, hints.offers[0]))
        return None

    def _first_value(self, slot: Slot, arguments: JsonObject) -> Any:
        """Two references of one kind, such as the ends of a link, should differ."""
        values = list(islice(self._choices.of(slot, arguments), MOST_VALUES))
        used = [other.get(arguments) for other in self._tool.slots[: self._tool.slots.index(slot)]]
        allowed = [each for each in values if self._may_be_sent(slot, each)] or values
        first = next(iter(allowed), None)
        if not (is_marker(first) and first in used):
            return first
        best = self._choices.known(slot, self._choices.best_fit(slot))
        return next((each for each in allowed if each in best and each not in used), first)

    def _may_be_sent(self, slot: Slot, value: Any) -> bool:
        return self._server.is_sealed or is_usable(self._server, self._tool, slot, value)

    def _extra(self, slot: Slot) -> Any:
        is_nested = any(isinstance(step, str) for step in slot.path[1:]) and slot.param not in self._tool.required
        if (
            is_nested
            or slot.default
            or not (slot.is_free_text or slot.is_id)
            or slot.name in self._tool.risk.credential_params
        ):
            return None
        if slot.is_id or self._choices.seems_a_reference(slot):
            is_its_own = self._tool.creates and slot.words == ("id",)
            known = [] if is_its_own else self._choices.known(slot)
            return next((each for each in known if self._may_be_sent(slot, each)), None)
        return self._choices.fresh(slot)

    def _neighbours(self, arguments: JsonObject, hints: Hints) -> Iterator[_Guess]:
        """First what the refusal points at, then any other change."""
        by_blame = sorted(
            self._tool.slots, key=lambda slot: (-hints.blame(slot), not self._is_a_guess(slot, arguments))
        )
        quoted = [slot for slot in by_blame if hints.quotes(slot) or hints.repairs(slot)]
        named = [slot for slot in by_blame if hints.blame(slot) > (not slot.is_in(arguments) and len(slot.path) > 1)]
        # What a value must be may depend on an operation or a type.
        kinds = [slot for slot in by_blame if slot.shape.members and slot.is_in(arguments)][:1]
        blamed = list(dict.fromkeys([*(quoted or named)[:4], *kinds]))
        others = [slot for slot in by_blame if slot not in blamed and slot.is_in(arguments)]
        others.sort(key=lambda slot: not (slot.names_a_thing or self._choices.known(slot)))
        sure = [slot for slot in others if slot.get(arguments) in self._choices.known(slot, 8)[:1] and len(others) > 1]
        others = [slot for slot in others if slot not in sure]
        absent = [slot for slot in by_blame if slot not in blamed and not slot.is_in(arguments)]
        pointed = _in_turns(
            self._changes(arguments, slot, hints, 3 if slot in kinds else MOST_VALUES) for slot in blamed
        )
        blind = _in_turns(self._changes(arguments, slot, hints, MOST_VALUES) for slot in others)
        added = _in_turns(self._changes(arguments, slot, hints, 1) for slot in absent)
        asked_for = arguments
        for slot in (slot for slot in named[:4] if not slot.is_in(arguments) and hints.blame(slot) > 1):
            asked_for = self._with(asked_for, slot, next(self._choices.of(slot, asked_for, hints), None))
        yield from islice(pointed, 1)
        yield from [] if quoted else [_Guess(asked_for)]
        yield from islice(pointed, MOST_VALUES)
        yield _Guess(asked_for)
        yield _Guess(self._all_known(arguments))
        yield from _in_turns([blind, pointed, added])
        yield from _in_turns(self._changes(arguments, slot, hints, MOST_VALUES) for slot in sure)

    def _changes(self, arguments: JsonObject, slot: Slot, hints: Hints, most: int) -> Iterator[_Guess]:
        values = (
            each
            for each in self._choices.of(slot, arguments, hints)
            if not slot.is_in(arguments) or each != slot.get(arguments)
        )
        for value in islice((each for each in values if self._may_be_sent(slot, each)), most):
            yield _Guess(self._with(arguments, slot, value), slot)

    def _all_known(self, arguments: JsonObject) -> JsonObject:
        """For a refusal that is the same whichever of several references is wrong."""
        for slot in self._tool.slots:
            self._choices.of(slot, arguments)
            if slot.is_in(arguments) and not slot.is_named({"new"}) and (known := self._choices.known(slot)):
                arguments = self._with(arguments, slot, known[0])
        return arguments

    def _is_a_guess(self, slot: Slot, arguments: JsonObject) -> bool:
        return slot.get(arguments) not in self._choices.known(slot)

    def _with(self, arguments: JsonObject, slot: Slot, value: Any) -> JsonObject:
        changed = arguments if value is None else slot.put(arguments, value)
        for other in self._tool.slots if not slot.is_in(arguments) else []:
            if other is not slot and other.is_in(changed) and not other.is_in(arguments):
                changed = other.put(changed, next(self._choices.of(other, changed), other.get(changed)))
        return arguments if self._tool.input.rejects(changed) else changed

    def _with_tables(self, arguments: JsonObject) -> JsonObject:
        """A list of lists of text is a table, and other tools will want a header and numbers in it."""
        for slot in self._tool.slots:
            if slot.path[-2:] == (0, 0) and slot.is_in(arguments) and is_marker(slot.get(arguments)):
                header = [slot.get(arguments), self._server.new_marker(), self._server.new_marker()]
                rows = [header, *([self._server.new_marker(), number, number * 10] for number in (1, 2, 3))]
                tables = (
                    with_value(arguments, slot.path[:-2], each)
                    for each in (rows, [list(map(str, row)) for row in rows])
                )
                arguments = next((each for each in tables if self._tool.input.accepts(each)), arguments)
        return arguments

    async def _try(self, arguments: JsonObject) -> PastCall | None:
        key = canonical(arguments)
        if key in self._tried or self._tool.input.rejects(arguments):
            return None
        self._tried.add(key)
        if not keeps_to_own_data(self._server, self._tool, arguments):
            return None
        for _, value in nodes(arguments):
            put = self._choices.files.get(value) if isinstance(value, str) else None
            if put and put.path not in self._tried:
                self._tried.add(put.path)
                await make_call(self._server, Step(put_file=put))
        self.calls.append(await make_call(self._server, Step(tool=self._tool.name, arguments=arguments)))
        return self.calls[-1]

    def _learn_from_the_change(self, slot: Slot, first: PastCall, working: PastCall) -> None:
        """A value of the lab's own that was refused, where an older one then worked, was new or is gone."""
        refused, taken = (markers_in(str(slot.get(call.arguments))) for call in (first, working))
        if refused and taken and refused != taken and taken[0] not in working.born and not first.succeeded:
            if refused[0] in first.born:
                self._server.references.add(slot.name)
            elif Hints(first.trial.exchange.text, first.arguments).quotes(slot) and not slot.is_place:
                self._server.known.forget(slot.get(first.arguments), slot.words)

    def _is_final(self, call: PastCall) -> bool:
        exchange = call.trial.exchange
        if call.succeeded:
            return not self._tool.reads or has_data(call)
        if exchange.upstream.unanswered:
            return self._server.cannot_serve(exchange)
        is_hopeless = error_text.NO_NETWORK.search(exchange.text) or error_text.RATE_LIMITED.search(exchange.text)
        is_broken = call.trial.reading == "lost" or error_text.BROKE_ITS_SCHEMA.search(exchange.text)
        return bool(is_hopeless or is_broken or exchange.why_not_served)

    def _conclude(self, best: PastCall | None) -> PastCall | None:
        if best is None:
            return None
        last = self.calls[-1]
        if not best.succeeded:  # A call that got as far as the API has got furthest.
            reaching = (call for call in self.calls if call.trial.exchange.upstream.needed)
            best = last if self._is_final(last) else next(reaching, best)
        best.faults = [call.trial for call in self.calls if call.trial.is_faulty and call is not best]
        for slot in self._tool.slots if best.succeeded else []:
            self._learn_from_the_change(slot, self.calls[0], best)
        return best


def has_data(call: PastCall) -> bool:
    return _is_data(call.data, call.trial.exchange)


def holds_data(exchange: Exchange) -> bool:
    return _is_data(data_of(exchange), exchange)


def _is_data(data: Any, exchange: Exchange) -> bool:
    """False for an empty list, and for a sentence that says that nothing was found."""
    if isinstance(data, str):
        blocks = (exchange.result or {}).get("content") or []
        return (len(blocks) > bool(data) and not data) or not _FOUND_NOTHING.match(data)
    containers = [each for each in data.values() if isinstance(each, list | dict)] if isinstance(data, dict) else [data]
    lists = [each for each in containers if isinstance(each, list)]
    return bool(data) and (any(lists or containers) or not containers or len(data) > len(containers) + 3)


def merit(call: PastCall) -> tuple[bool, bool]:
    return call.succeeded, call.succeeded and has_data(call)


def with_room(tool: Tool, arguments: JsonObject) -> JsonObject:
    """The read with its page as large as it may be."""
    size = size_slot(tool)
    roomy = size.put(arguments, int(min(size.shape.number("maximum") or 100, 1000))) if size else arguments
    return roomy if tool.input.accepts(roomy) else arguments


def size_slot(tool: Tool) -> Slot | None:
    def is_a_size(slot: Slot) -> bool:
        rest = set(slot.words) - _SIZES - {"per", "page", "result", "item", "record", "row", "entry"} - tool.subject
        return slot.is_number and not rest and (slot.is_named(_SIZES) or slot.words == ("per", "page"))

    return next(filter(is_a_size, tool.slots), None)


def _in_turns(groups: Iterable[Iterator[_Guess]]) -> Iterator[_Guess]:
    return (each for each in chain.from_iterable(zip_longest(*groups)) if each is not None)
