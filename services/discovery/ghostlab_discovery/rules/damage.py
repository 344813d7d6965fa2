"""`write_damages_data`: the fields, lines and records that a write does not name survive it."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.rules.experiment import Experiment, Scene, Suspicion, Trial, View, contains, require
from ghostlab_discovery.rules.fields import holds, record_of, sample_values, settable
from ghostlab_discovery.rules.recipe import Recipe, is_a_history, new_texts
from ghostlab_discovery.values.data import last_name, leaves
from ghostlab_discovery.values.markers import in_script, markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed, words
from ghostlab_formats.checks.finding_kinds.state import WRITE_DAMAGES_DATA
from ghostlab_formats.checks.findings import Severity

_SAYS_IT_REPLACES = r"replac|overwrit|upsert|\bPUT\b|\breset|\bclear"
_SAYS_ONLY_WHAT_IS_GIVEN = r"\bonly\b|unchanged|\bpartial|\bpreserv|\bkeep"
_PROMISES_A_REFUSAL = (
    r"\b(exists?|there already|already|occupied|taken|duplicate)\b[^.]{0,60}\b(fail|error|refus|reject)"
    r"|\b(fail|error|refus|reject)\w*\b[^.]{0,60}\b(exists?|already|occupied|taken)|(never|not|n't|without) overwrit"
)
_ADDING = {"add", "append", "prepend", "insert", "attach"}
_ALIKE_NAMES: list[Callable[[str, str], tuple[str, str]]] = [
    lambda one, other: (in_script(one, "а"), in_script(other, "一")),
    lambda one, other: (f"{one} C++", f"{one} C#"),
    lambda one, other: (f"{one} {'long ' * 8}first", f"{one} {'long ' * 8}other"),
]


def other_fields(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    if recipe.references() and not recipe.tool.removes and any(map(_marked, recipe.reads)):
        optional = [
            slot
            for slot in dict.fromkeys([*recipe.shown_texts, *settable(recipe)])
            if slot.param not in recipe.tool.required
        ]
        yield from (partial(_keeps_other_fields, slot) for slot in optional[: experiment.breadth] or [None])


def other_lines(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    contents = {slot.get(each.arguments) for each in recipe.setup for slot in new_texts(each)}
    contents |= {
        marker for each in recipe.setup if each.step.put_file for marker in markers_in(each.step.put_file.text)
    }
    for slot in recipe.references() if recipe.shown_texts else []:
        if (marker := slot.get(recipe.call.arguments)) in contents and not recipe.is_a_key(marker):
            yield from (partial(_keeps_other_lines, marker, ending) for ending in ("\n", "\r\n"))


def other_records(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    if recipe.producer and any(read.shows(marker) for read in recipe.reads for marker in recipe.producer.born):
        yield _keeps_other_records
    may_collide = experiment.server.is_sealed and not recipe.tool.says(r"slug|normali[sz]")
    for slot in recipe.shown_texts[:2] if may_collide else []:
        yield from (partial(_keeps_alike_names_apart, slot, names) for names in _ALIKE_NAMES)


def occupied_destination(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    guards = [slot for slot in recipe.tool.slots if slot.is_named({"overwrite"}) and slot.default is False]
    if guards or recipe.tool.says(_PROMISES_A_REFUSAL):
        names = [slot for slot in recipe.tool.slots if slot.names_a_thing or slot in recipe.shown_texts]
        own = [
            marker
            for slot in names
            for marker in markers_in(str(slot.get(recipe.call.arguments)))
            if marker in recipe.call.born
        ]
        yield from (
            partial(_keeps_the_destination, marker) for marker in own[:2] if recipe.is_a_key(marker) or marker == own[0]
        )


async def _keeps_other_fields(only: Slot | None, experiment: Experiment) -> Suspicion | None:
    """After a call with every field, one with a single optional field."""
    recipe, scene = experiment.recipe, await experiment.scene()
    fields = {slot: sample_values(slot, experiment) for slot in settable(recipe)}
    values = {slot: each[0] for slot, each in fields.items() if each and not slot.is_text}
    full = await scene.act(values=values) if only or recipe.tool.is_named(_ADDING) else None
    before = await scene.look()
    needed = {*recipe.tool.required, *(slot.param for slot in recipe.references()), *([only.param] if only else [])}
    left_out = [name for name in recipe.call.arguments if name not in needed]
    write = await scene.act(values={only: fields[only][0]} if only and fields.get(only) else {}, without=left_out)
    after = await scene.look()
    says_it_replaces = recipe.tool.says(_SAYS_IT_REPLACES) and not recipe.tool.says(_SAYS_ONLY_WHAT_IS_GIVEN)
    calls = [*filter(None, [full]), write]
    for slot, value in values.items() if full and not says_it_replaces and not recipe.tool.creates else []:
        was, now = (record_of(recipe, call, view, slot) for call, view in ((full, before), (write, after)))
        key = now and now.key_for(slot.words)
        if (
            slot.param not in write.arguments
            and was
            and now
            and key
            and was.identity == now.identity
            and holds(was.fields.get(key), value)
            and not holds(now.fields[key], value)
        ):
            message = (
                f"A call that left out `{slot.name}` changed it from {as_typed(value)} to {as_typed(now.fields[key])}."
            )
            return Suspicion(
                WRITE_DAMAGES_DATA, message, [*calls, now.read], now.has(key, was.fields[key]), got=as_typed(now.fields)
            )
    for was_read, read in zip(before.reads, after.reads, strict=True) if not says_it_replaces else []:
        if lost := _lost_field(experiment, was_read, read, write, full):
            marker, name, severity = lost
            message = f"A call that did not name `{name}` took away its value {marker}."
            return Suspicion(WRITE_DAMAGES_DATA, message, [*calls, read], [contains(marker)], severity=severity)
    return None


def _lost_field(
    experiment: Experiment, was: PastCall, now: PastCall, write: PastCall, full: PastCall | None
) -> tuple[str, str, Severity] | None:
    tool, births = experiment.recipe.tool, experiment.server.history.births
    ours = [each for each in _marked(was) if births.get(each) in experiment.calls]
    # If the record is gone from this read, it was moved or closed, and a full page drops its oldest.
    if (
        is_a_history(was)
        or was.step != now.step
        or not any(map(now.shows, [*write.born, *ours]))
        or len(_marked(was)) > 40
    ):
        return None
    rewritten = {last_name(path) for path, value in leaves(now.data) if {*markers_in(str(value))} & {*write.born}}
    passed = {words(last_name(path))[-1:] for path, _ in leaves(write.arguments)}
    for marker in (
        each
        for each in ours
        if not now.shows(each) and each not in write.sent_markers and not _was_named(each, write, full)
    ):
        name = next((last_name(path) for path, value in leaves(births[marker].arguments) if marker in str(value)), "")
        places = [path for path, value in leaves(was.data) if marker in str(value).lower()]
        is_replaced = words(name)[-1:] in passed or not rewritten.isdisjoint(map(last_name, places))
        if tool.is_named(_ADDING) and rewritten and is_replaced:
            return (
                marker,
                name,
                "error"
                if "append" in words(tool.name) or isinstance(places[0][-1:] and places[0][-1], int)
                else "warning",
            )
        if births[marker] is full and name not in write.arguments and any(slot.param == name for slot in tool.slots):
            return marker, name, "error"
        if rewritten and not is_replaced:
            return (
                marker,
                name,
                "error"
                if tool.says(_SAYS_ONLY_WHAT_IS_GIVEN) or tool.is_named({"update", "edit", "patch", "rename"})
                else "warning",
            )
    return None


def _was_named(marker: str, write: PastCall, full: PastCall | None) -> bool:
    return any(marker in each.references for each in filter(None, [write, full]))


async def _keeps_other_lines(marker: str, ending: str, experiment: Experiment) -> Suspicion | None:
    first, old, last = (experiment.server.new_marker() for _ in range(3))
    lines = [f"{first} é $& end", old, f"\t{last} end"]
    scene = await experiment.scene({marker: ending.join(lines)})
    before = await scene.look()
    scene.repeater.texts[marker] = old
    write, after = await scene.act(), await scene.look()
    require(any(map(after.showing, write.born)) and not after.showing(old))
    for kept in (lines[0], lines[2], lines[0] + ending):
        read = before.showing(kept)
        if read and not (now := after.same_read(before, read)).shows(kept) and any(map(now.shows, write.born)):
            only_endings = kept.endswith(ending)
            what = "changed the line endings of the rest" if only_endings else "changed or removed another"
            message = f"An edit of one line of three {what}."
            return Suspicion(
                WRITE_DAMAGES_DATA,
                message,
                [write, now],
                [contains(kept)],
                severity="warning" if only_endings else None,
            )
    return None


async def _keeps_other_records(experiment: Experiment) -> Suspicion | None:
    """The other record's name begins with this one's. After a removal, a new record must not take its id."""
    recipe, scene = experiment.recipe, await experiment.scene()
    producer, other = recipe.producer, scene.fork()
    assert producer
    is_matched_by_text = any(slot.is_search for slot in recipe.references()) or not experiment.server.is_sealed
    longer = {
        each: scene.text(each) + experiment.server.new_marker() for each in producer.born[:1] if not is_matched_by_text
    }
    made = await other.make(producer, longer)
    require(other.repeater.step_of(recipe.call) != scene.repeater.step_of(recipe.call))
    before = await other.look()
    kept = [marker for marker in made.born if before.showing(marker)]
    require(kept)
    write = await scene.act()
    if suspicion := await _loss(other, before, kept, [made, write], "A call on one record took away {} of another."):
        return suspicion
    if not recipe.tool.removes or not producer.tool:
        return None
    calls = [made, write, await scene.fork().make(producer)]
    suspicion = await _loss(
        other, before, kept, calls, f"After {recipe.tool.name}, a new record took the place of {{}}."
    )
    if suspicion:
        suspicion.tool = producer.tool.name
    return suspicion


async def _keeps_alike_names_apart(
    slot: Slot, names: Callable[[str, str], tuple[str, str]], experiment: Experiment
) -> Suspicion | None:
    recipe, new = experiment.recipe, experiment.server.new_marker
    marker = slot.get(recipe.call.arguments)
    require(
        recipe.is_a_key(marker) or (slot == recipe.shown_texts[0] and (recipe.tool.creates or not recipe.references()))
    )
    suspicion = await _second_takes_the_first(experiment, marker, names(new(), new()))
    # Some tools keep one value, whatever its name.
    require(suspicion is None or await _second_takes_the_first(experiment, marker, (new(), new())) is None)
    return suspicion


async def _second_takes_the_first(experiment: Experiment, marker: str, texts: tuple[str, str]) -> Suspicion | None:
    scene = await experiment.scene()
    other = scene.fork()
    first = await scene.act({marker: texts[0]})
    before = await scene.look()
    kept = [each for each in (texts[0], *(each for each in first.born if each not in texts[0])) if before.showing(each)]
    require(kept)
    second = await other.act({marker: texts[1]})
    return await _loss(
        scene, before, kept, [first, second], f"Writing {as_typed(texts[1])} took away {{}}, of another record."
    )


async def _keeps_the_destination(marker: str, experiment: Experiment) -> Suspicion | None:
    recipe, scene = experiment.recipe, await experiment.scene()
    # Where the write moves or copies something, the second one brings another thing to the same place.
    other = scene.fork()
    if recipe.producer and not recipe.tool.creates:
        await other.make(recipe.producer)
    first, before = await scene.act(), await scene.look()
    ours = [each for call in (*map(scene.made, filter(None, [recipe.producer])), first) for each in call.born]
    kept = [each for each in ours if each != scene.text(marker) and before.showing(each)]
    require(kept)
    second = await other.attempt({marker: scene.text(marker)})
    if not second.succeeded:
        return None
    message = "The description says that an occupied name is refused. The call succeeded, and took away {}."
    suspicion = await _loss(scene, before, kept, [first, second], message)
    if suspicion:
        suspicion.may_be_refused = second
    return suspicion


async def _loss(scene: Scene, before: View, kept: list[str], calls: list[PastCall], message: str) -> Suspicion | None:
    """Only what no read shows any more is lost: one may show just the newest, or the current."""
    after = await scene.look()
    lost = next(
        (each for each in kept if not View([read for read in after.reads if not is_a_history(read)]).showing(each)),
        None,
    )
    read = before.showing(lost) if lost else None
    if lost is None or read is None or is_a_history(read) or _shows_only_the_current(read, scene.recipe):
        return None
    return Suspicion(
        WRITE_DAMAGES_DATA,
        message.replace("{}", as_typed(lost)),
        [*calls, after.same_read(before, read)],
        [contains(lost)],
    )


def _shows_only_the_current(read: PastCall, recipe: Recipe) -> bool:
    """A read that names no record and lists none, such as a status."""
    is_a_list = re.search(r"\[", as_typed(read.data)) or (
        isinstance(read.data, str) and len(_marked(read)) > len(recipe.call.born)
    )
    return (
        not read.references
        and not read.sent_markers
        and not is_a_list
        and read.tool is not None
        and not read.arguments
        and not read.tool.is_named({"list"})
    )


def _marked(read: PastCall) -> list[str]:
    return [marker for marker in markers_in(read.text) if marker not in read.sent_markers]
