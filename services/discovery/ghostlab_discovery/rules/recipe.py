"""For one tool: the calls that prepare it, a call that works, and the reads that show what that did."""

import posixpath
from dataclasses import dataclass, field
from functools import cached_property

from ghostlab_discovery.history import PastCall, is_answered_alike, with_ancestors
from ghostlab_discovery.reach.calling import Repeater, make_call
from ghostlab_discovery.reach.search import Search, with_room
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.markers import in_script, markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import subject_of, words
from ghostlab_discovery.working_call import WorkingCalls
from ghostlab_formats.jobs.steps import Step

MOST_READS_TRIED = 7
MOST_READS = 4
GUESSES_FOR_A_READ = 3
RECORDS_FOR_A_READ = 5

_HISTORIES = {
    "log",
    "history",
    "audit",
    "event",
    "activity",
    "change",
    "changelog",
    "trash",
    "deleted",
    "stat",
    "metric",
}


@dataclass
class Recipe:
    tool: Tool
    setup: list[PastCall]
    call: PastCall
    reads: list[PastCall] = field(default_factory=list)

    @cached_property
    def producer(self) -> PastCall | None:
        """The write that made what the call acts on."""
        makers = [each for each in with_ancestors([self.call])[:-1] if each.born and each in self.setup]
        return makers[-1] if makers else None

    @property
    def acts_on_its_own_kind(self) -> bool:
        """Whether the producer is named for the same thing. Any word can be a verb: `book_room`, `cancel_room`."""
        names = [self.tool.name, self.producer.step.tool] if self.producer else []
        nouns = [subject_of(" ".join(words(name)[1:])) for name in names]
        return bool(self.producer) and (subject_of(names[0]) == subject_of(names[1]) or nouns[0] == nouns[1] != set())

    @cached_property
    def shown_texts(self) -> list[Slot]:
        """The parameters whose new text a read returns."""
        return [
            slot
            for slot in new_texts(self.call)
            if any(read.shows(slot.get(self.call.arguments)) for read in self.reads)
        ]

    def is_a_key(self, marker: str) -> bool:
        """Whether a read looks the record up by it."""
        keys = (slot.get(read.arguments) for read in self.reads for slot in read.slots if not slot.is_search)
        return any(marker in str(key) for key in keys)

    def references(self) -> list[Slot]:
        """The parameters that name something which the setup made."""
        made = {marker for each in self.setup for marker in each.born}
        return [
            slot
            for slot in self.tool.slots
            if slot.path in self.call.inputs or not made.isdisjoint(markers_in(str(slot.get(self.call.arguments))))
        ]


def new_texts(call: PastCall) -> list[Slot]:
    """The parameters in which the call sent a new marker and nothing else."""
    return [slot for slot in call.slots if slot.is_free_text and slot.get(call.arguments) in call.born]


def is_a_history(call: PastCall) -> bool:
    """Such a read rightly shows what is gone, and changes with each call."""
    return call.tool is not None and call.tool.is_named(_HISTORIES) and not call.tool.required


async def recipe_as_found(working: WorkingCalls, tool: Tool, found: PastCall) -> Recipe:
    again = await working.restage(found) if found.needs else None
    return Recipe(tool, working.setup_of(again), again) if again else Recipe(tool, [], found)


async def recipe_of_a_write(working: WorkingCalls, tool: Tool, found: PastCall) -> Recipe | None:
    """It is played once on things of its own, and the reads are tried on those."""
    for setup in working.possible_setups(found):
        repeater = Repeater(working.server)
        stock = await _stock(working, tool, 2) if tool.removes and not setup else []
        made = [*stock, *await repeater.repeat_all(setup)]
        reads = await _reads_of(working, tool, made, None) if tool.removes else []
        if is_answered_alike(call := await repeater.repeat(found), found):
            return Recipe(tool, made, call, reads if tool.removes else await _reads_of(working, tool, made, call))
    return None


async def recipe_of_a_read(working: WorkingCalls, tool: Tool, found: PastCall) -> Recipe:
    """With a few records of its own, if some tool makes what it shows."""
    server = working.server
    stock = await _stock(working, tool, RECORDS_FOR_A_READ, found) if server.is_sealed else []
    listers = [(each.tool, each.arguments) for each in working.lists_about(tool) if each.tool]
    lists = [await working.attempt(lister, with_room(lister, arguments)) for lister, arguments in listers]
    search = Search(server, tool, [each.number for each in stock], as_a_read=True)
    call = await search.run(GUESSES_FOR_A_READ) if stock else None
    call = call if call and call.succeeded else found
    setup = [each for each in with_ancestors([*stock, call]) if each is not call]
    return Recipe(tool, setup, call, [each for each in lists if each.succeeded and each.tool is not tool])


async def _stock(working: WorkingCalls, tool: Tool, count: int, shown_by: PastCall | None = None) -> list[PastCall]:
    """Some of the records have names that are easy to mishandle."""
    births = working.server.history.births
    seen = [births[each].tool for each in markers_in(shown_by.text) if each in births] if shown_by else []
    suppliers = [
        each for each in working.suppliers(tool) if each.born and (each.tool in seen or tool.subject & each.subject)
    ]
    if not suppliers or (first := await working.restage(suppliers[0])) is None:
        return []
    made = [*working.setup_of(first), first]
    for form in ["{new} Two Words", "{old}{new}", "{new} é {wide}", "{new}"][: count - 1]:
        new = working.server.new_marker()
        texts = {each: form.format(new=new, old=each, wide=in_script(new, "一")) for each in first.born[:1]}
        for attempt in (texts, {}):
            if (call := await Repeater(working.server).repeat(first, attempt)).succeeded:
                made.append(call)
                break
    return made


async def _reads_of(working: WorkingCalls, tool: Tool, setup: list[PastCall], call: PastCall | None) -> list[PastCall]:
    scene = [*setup, *filter(None, [call])]
    own, earlier = call.born if call else [], [marker for each in setup for marker in each.born]
    reads = []
    for reader in _readers(working, tool, scene):
        if read := await _read(working, reader, scene):
            reads.append(read)

    def use_of(read: PastCall) -> tuple[int, int, bool]:
        is_about_it = bool({*read.needs} & {*scene}) or bool(read.tool and read.tool.subject & tool.subject)
        return sum(map(read.shows, own)), sum(map(read.shows, earlier)), is_about_it

    useful = [read for read in reads if any(use_of(read)) or (read.tool and not read.tool.required)]
    if not any(use_of(read)[0] for read in useful) and call and working.server.is_sealed:
        useful += [read for read in await _files_of(working, call) if use_of(read)[0]]
    # A search shows only what was asked for, so a changed value would seem to be gone.
    plain = [read for read in useful if not any(slot.is_search and slot.is_in(read.arguments) for slot in read.slots)]
    if any(any(use_of(read)[:2]) for read in plain):
        useful = plain
    return sorted(useful, key=use_of, reverse=True)[:MOST_READS]


def _readers(working: WorkingCalls, tool: Tool, scene: list[PastCall]) -> list[Tool]:
    subjects = {word for each in scene for word in each.subject}
    params = {name for each in scene for name in each.arguments}
    params |= {"path"} if any(slot.is_place for slot in tool.slots) else set()

    def closeness(reader: Tool) -> tuple[int, bool, int, int]:
        can_be_asked = {*reader.required} <= params
        return len(tool.subject & reader.subject), can_be_asked, len(subjects & reader.subject), -len(reader.required)

    # A tool that says nothing about itself may be a read too.
    readers = [
        each
        for each in working.callable_tools
        if each is not tool and working.has_worked(each) and not each.removes and each.risk.read_only is not False
    ]
    readers = [each for each in readers if each.reads or working.server.is_sealed]
    return sorted(readers, key=closeness, reverse=True)[:MOST_READS_TRIED]


async def _read(working: WorkingCalls, reader: Tool, scene: list[PastCall]) -> PastCall | None:
    search = Search(working.server, reader, [each.number for each in scene], puts_files=False, as_a_read=True)
    found = await search.run(GUESSES_FOR_A_READ)
    if found is None or not found.succeeded:
        return None
    roomy = with_room(reader, found.arguments)
    if roomy == found.arguments and reader.reads:
        return found
    again = await working.attempt(reader, roomy)
    if reader.reads:
        return again if again.succeeded else found
    # A tool that does not say that it reads must answer the same twice, though a larger page may hold more.
    is_larger = roomy != found.arguments and again.text.startswith(found.text[:40])
    return again if again.succeeded and (again.data == found.data or is_larger) else None


async def _files_of(working: WorkingCalls, call: PastCall) -> list[PastCall]:
    named = [slot.get(call.arguments) for slot in call.slots if slot.is_place and slot.is_in(call.arguments)]
    paths = [posixpath.join(working.server.places.folder, each) for each in named if markers_in(each)]
    files = [await make_call(working.server, Step(get_file=path)) for path in paths]
    return [each for each in files if "\ufffd" not in each.text]
