"""The calls that worked on one server, and which of them gave what another used."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.data import Path, last_name, leaves
from ghostlab_discovery.values.facts import ValueFact, data_of, facts_in
from ghostlab_discovery.values.known import CODE, GOOD_FIT, Known, KnownValues, fit_of, topic_of
from ghostlab_discovery.values.markers import is_marker, markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import ID_WORDS, MOVE_ENDS, is_place, words
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.steps import Step

if TYPE_CHECKING:
    from ghostlab_discovery.trials import CallTrial

MOST_ANCESTORS = 12

# Calls of one server are repeated on another, so their numbers are distinct across servers.
_numbers = count(1)


class Origin(NamedTuple):
    call: "PastCall"
    fact: ValueFact


@dataclass(eq=False)
class PastCall:
    step: Step
    tool: Tool | None
    trial: "CallTrial"
    number: int = field(default_factory=lambda: next(_numbers))
    born: list[str] = field(default_factory=list)
    """The markers that it was the first to write."""
    inputs: dict[Path, Origin] = field(default_factory=dict)
    """The arguments that an earlier reply gave."""
    needs: list["PastCall"] = field(default_factory=list)
    faults: list["CallTrial"] = field(default_factory=list)
    """What went wrong in the attempts that led to it."""

    @property
    def arguments(self) -> JsonObject:
        return self.step.arguments

    @property
    def succeeded(self) -> bool:
        return self.trial.reading == "success"

    @property
    def writes(self) -> bool:
        return not self.tool.reads if self.tool else self.step.put_file is not None

    @cached_property
    def data(self) -> Any:
        return data_of(self.trial.exchange) if self.succeeded else ""

    @cached_property
    def text(self) -> str:
        """All that a success says, without the escapes of JSON, in small letters."""
        if isinstance(self.data, str):
            return self.data.lower()
        return "\n".join(f"{last_name(path)}: {value}" for path, value in leaves(self.data)).lower()

    def shows(self, text: str) -> bool:
        """What it was sent, it may merely echo."""
        return text.lower() in self.text and not any(text in str(value) for _, value in leaves(self.arguments))

    @property
    def subject(self) -> frozenset[str]:
        return self.tool.subject if self.tool else frozenset()

    @cached_property
    def facts(self) -> list[ValueFact]:
        return facts_in(self.data)

    @cached_property
    def sent_markers(self) -> list[str]:
        return markers_in(self.step.to_data() if self.tool is None else self.arguments)

    @cached_property
    def shown_markers(self) -> list[str]:
        return [marker for marker in markers_in(self.text) if marker not in self.sent_markers]

    @property
    def slots(self) -> list[Slot]:
        return self.tool.slots if self.tool else []

    @property
    def links_to_its_own_kind(self) -> list[str]:
        """The optional parameters by which it refers to what the same tool made."""
        own = {
            value
            for each in self.needs
            if each.tool is self.tool
            for value in (*each.born, *(fact.value for fact in each.facts))
        }
        optional = [name for name in self.arguments if self.tool and name not in self.tool.required]
        return [
            name
            for name in optional
            if any(value in own and str(value) in self.references for _, value in leaves(self.arguments[name]))
        ]

    @cached_property
    def scope(self) -> tuple[tuple[str, Any], ...]:
        """The arguments that say which of the lab's things it is about."""
        given = {
            slot: slot.get(self.arguments) for slot in self.slots if len(slot.path) == 1 and slot.is_in(self.arguments)
        }
        return tuple(
            (slot.param, value)
            for slot, value in given.items()
            if slot.is_id or slot.is_place or slot.path in self.inputs or str(value) in self.references
        )

    @cached_property
    def references(self) -> set[str]:
        """The values by which it names what was there before."""
        return {*(str(origin.fact.value) for origin in self.inputs.values()), *self.sent_markers} - {*self.born}


def is_answered_alike(one: PastCall, other: PastCall) -> bool:
    """Whether both succeeded with replies of one form. In any language, a "success" that did nothing has another."""
    if not (one.succeeded and other.succeeded):
        return False
    if isinstance(one.data, dict) and isinstance(other.data, dict):
        shared = one.data.keys() & other.data.keys()
        verdicts = [
            key for key in shared if isinstance(one.data[key], bool) and key not in {*one.arguments, *other.arguments}
        ]
        if shared != min(one.data.keys(), other.data.keys(), key=len) or any(
            one.data[key] != other.data[key] for key in verdicts
        ):
            return False
        if shared != {"message"} and not shared <= {"status", "message"}:
            return True
    first, second = (_own_words(call) for call in (one, other))
    return 2 * len(first & second) >= min(len(first), len(second))


def _own_words(call: PastCall) -> set[str]:
    sent = {word for _, value in leaves(call.arguments) for word in words(str(value)[:500])}
    return {word for word in words(call.trial.exchange.text[:300]) if not word.isdecimal()} - sent


def with_ancestors(calls: Iterable[PastCall]) -> list[PastCall]:
    """In the order in which they were made."""
    found = list(dict.fromkeys(calls))
    most = len(found) + MOST_ANCESTORS
    for call in found:
        found += [each for each in dict.fromkeys(call.needs) if each not in found and len(found) < most]
    return sorted(found, key=lambda call: call.number)


class CallHistory:
    def __init__(self, known: KnownValues, is_secret: Callable[[str], bool]) -> None:
        self.calls: list[PastCall] = []
        self.births: dict[str, PastCall] = {}
        self.owned: dict[tuple[frozenset[str], str], PastCall] = {}
        """By the subject of its tool and by its id, the call that made each of the lab's records."""
        self._known = known
        self._is_secret = is_secret
        self._origins: dict[str, list[Origin]] = {}

    def record(self, call: PastCall) -> None:
        """Of a refused call, only what it needs is worked out."""
        for path, value in leaves(call.arguments):
            if origin := self._origin_of(call, last_name(path), value):
                call.inputs[path] = origin
        markers = [*call.sent_markers, *(origin.fact.beside for origin in call.inputs.values())]
        call.needs = [origin.call for origin in call.inputs.values()]
        call.needs += [self.births[marker] for marker in markers if marker in self.births]
        call.born = [marker for marker in call.sent_markers if marker not in self.births] if call.writes else []
        if call.succeeded:
            self.calls.append(call)
            self.births |= dict.fromkeys(call.born, call)
            self._learn(call)

    def ids_made_by(self, call: PastCall) -> list[str]:
        return [value for (_, value), maker in self.owned.items() if maker is call]

    def _learn(self, call: PastCall) -> None:
        if call.writes:
            self._learn_what_was_sent(call)
        self._learn_what_came_back(call)

    def _origin_of(self, call: PastCall, name: str, value: Any) -> Origin | None:
        if isinstance(value, bool) or call.tool is None or is_marker(value):
            return None
        slot = next((each for each in call.tool.slots if each.name == name), None)
        origins = [] if slot is None or slot.shape.members else self._origins.get(str(value), [])
        # A short value may be the same by chance, so its name must fit too.
        if slot and origins and len(str(value)) < 6:
            is_an_id = slot.is_id or slot.is_named({"index", "idx", *call.subject})
            fits = [fit_of(call.step.tool, name, each.fact.key, _topic(each), slot.description) for each in origins]
            least = min(max(*fits, 2 if is_an_id else GOOD_FIT - 1), GOOD_FIT)
            is_a_count = not is_an_id and str(value).isdecimal()
            origins = [each for each, fit in zip(origins, fits, strict=True) if fit >= least and not is_a_count]
        # Each new workbook has a "Sheet1", so of the calls of the tool that gave it first, the latest counts.
        latest = [origin for origin in origins if origin.call.tool is origins[0].call.tool]
        return (latest[-1] if latest[-1].call.writes else latest[0]) if latest else None

    def _learn_what_was_sent(self, call: PastCall) -> None:
        for fact in _facts_sent(call):
            is_a_place = is_place(" ".join(fact.key))
            is_a_name = not {"name", *ID_WORDS, *call.subject}.isdisjoint(fact.key[-1:])
            if fact.value in call.born and not (is_a_place or is_a_name):
                fact = fact._replace(context=fact.context | {"text"})
            is_ours = markers_in(str(fact.value)) or CODE.fullmatch(str(fact.value))
            if is_ours or str(fact.value) in call.references or (call.born and is_a_place):
                self._add(call, fact, (call.number,), call.number)

    def _learn_what_came_back(self, call: PastCall) -> None:
        sent = {str(value) for _, value in leaves(call.arguments)}
        for fact in call.facts:
            if str(fact.value) in sent or call.tool is None:
                continue
            own_markers = markers_in(str(fact.value))
            maker = self.births.get(next(iter(own_markers), fact.beside))
            is_new = call.writes and (not fact.beside or maker is call)
            maker = call if is_new else maker
            origins = self._origins.setdefault(str(fact.value), [])
            is_first = topic_of(call.step.tool, fact) not in map(_topic, origins[:50])
            if (is_first and not own_markers) or (
                is_new and len(origins) < 500 and own_markers[:1] in ([], call.born[:1])
            ):
                origins.append(Origin(call, fact))
            numbers = (call.number, *([maker.number] if maker else []))
            self._add(call, fact, numbers, maker.number if maker else 0)
            if maker and _is_the_id_of_its_record(call, maker, fact):
                self.owned.setdefault((maker.subject, str(fact.value)), maker)

    def _add(self, call: PastCall, fact: ValueFact, calls: tuple[int, ...], age: int) -> None:
        if not (isinstance(fact.value, str) and self._is_secret(fact.value)):
            self._known.add(Known(fact.value, fact.key, topic_of(call.step.tool, fact), calls, age, call.scope))


def _facts_sent(call: PastCall) -> list[ValueFact]:
    """The ends of a move count as paths, and each marker in a sentence as a value of its own."""
    if put := call.step.put_file:
        return [ValueFact(marker, ("text",), frozenset({"file"})) for marker in markers_in(put.text)]
    ends = {slot.words for slot in call.slots if slot.is_place and slot.is_named(MOVE_ENDS)}
    facts = [fact._replace(key=("path",)) if fact.key in ends else fact for fact in facts_in(call.arguments)]
    sentences = [fact for fact in facts if " " in str(fact.value)]
    return [*facts, *(fact._replace(value=marker) for fact in sentences for marker in markers_in(str(fact.value)))]


def _topic(origin: Origin) -> frozenset[str]:
    return topic_of(origin.call.step.tool, origin.fact)


def _is_the_id_of_its_record(call: PastCall, maker: PastCall, fact: ValueFact) -> bool:
    """As opposed to, say, the id of the project that the new record is in."""
    if maker.tool is None or not (maker.tool.creates or (maker.born and not maker.references)):
        return False
    is_an_own_id = set(fact.key) <= ID_WORDS | maker.subject and not ID_WORDS.isdisjoint(fact.key)
    # A reply may list other records beside the new one.
    is_alone = maker is call and fact.context <= maker.subject | {"result", "data", "created"}
    is_alone = is_alone and sum(each[1:3] == fact[1:3] for each in call.facts) == 1
    return is_an_own_id and (fact.beside in maker.born or is_alone)
