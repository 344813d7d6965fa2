"""`reads_disagree`: small pages add up to one large page, and a part of a text is in the whole."""

import math
import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.reach.search import size_slot, with_room
from ghostlab_discovery.rules.experiment import Experiment, Suspicion, Trial, lacks, require
from ghostlab_discovery.rules.recipe import new_texts
from ghostlab_discovery.rules.records import RecordList, listing_of
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed, is_wait
from ghostlab_formats.checks.finding_kinds.state import READS_DISAGREE
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.steps import FileToPut, Step

MOST_PAGES = 6
BASELINES = 3

_WIDE = "海"
_BROKEN = re.compile(r"[^\x00-\x7f\ufffd]\ufffd+[^\x00-\x7f\ufffd]")


def pages(experiment: Experiment) -> Iterator[Trial]:
    tool = experiment.recipe.tool
    if size := size_slot(tool):
        for option in [{}, *options_of(tool)[: 2 * experiment.breadth]]:
            yield partial(_pages_add_up, size, option)


def parts(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    slots = [
        slot
        for slot in recipe.tool.slots
        if slot.is_number and not slot.is_in(recipe.call.arguments) and not is_wait(slot.name)
    ]
    if slots and recipe.tool.required:
        yield partial(_parts_are_intact, slots[: experiment.breadth])


def options_of(tool: Tool) -> list[dict[Slot, Any]]:
    """Each switch and each choice, one at a time and in turns."""
    slots = [
        slot for slot in tool.slots if len(slot.path) == 1 and (slot.shape.members or slot.shape.type == "boolean")
    ]
    values = {
        slot: [each for each in slot.shape.members or [True, False] if each not in (slot.default, None)]
        for slot in slots
    }
    return [{slot: each[turn]} for turn in range(4) for slot, each in values.items() if turn < len(each)]


def with_values(arguments: JsonObject, values: dict[Slot, Any]) -> JsonObject:
    for slot, value in values.items():
        arguments = slot.put(arguments, value)
    return arguments


async def is_steady(experiment: Experiment, whole: RecordList, *, in_order: bool) -> bool:
    """Live data and an unstable order explain any difference."""
    arrange = list if in_order else sorted
    again = [listing_of(await experiment.answer(whole.read.arguments), whole) for _ in range(BASELINES)]
    return all(arrange(each.keys) == arrange(whole.keys) for each in again)


async def _pages_add_up(size: Slot, option: dict[Slot, Any], experiment: Experiment) -> Suspicion | None:
    tool = experiment.recipe.tool
    arguments = with_values(await experiment.arguments(), option)
    position = _position_slot(tool)
    arguments = {
        name: value
        for name, value in arguments.items()
        if not position or name != position.param or name in tool.required
    }
    whole = listing_of(await experiment.answer(with_room(tool, arguments)))
    count = max(2, math.ceil(len(whole.items) / MOST_PAGES), int(size.shape.number("minimum") or 0))
    walked = await _walk(experiment, size.put(arguments, count), position, whole if whole.items else None)
    require(
        len(walked[0].items) <= count
        and len({*whole.keys}) == len(whole.keys)
        and (len(whole.items) > count or (not whole.items and walked[0].items))
    )
    suspicion = _disagreement(
        whole,
        walked,
        is_walked=position is not None and (position.is_number or len(walked) > 1 or _has_a_next_key(walked[0].read)),
    )
    require(suspicion is None or await is_steady(experiment, whole, in_order=True))
    if suspicion and option:
        suspicion.message = f"With {as_typed(with_values({}, option))}: {suspicion.message}"
    return suspicion


async def _walk(
    experiment: Experiment, arguments: JsonObject, position: Slot | None, whole: RecordList | None
) -> list[RecordList]:
    walked = [listing_of(await experiment.answer(arguments), whole)]
    first = await _first_position(experiment, arguments, position, walked[0]) if position and position.is_number else 0
    while (
        position
        and whole
        and walked[-1].items
        and len(walked) <= MOST_PAGES
        and sum(len(each.items) for each in walked) < len(whole.items)
    ):
        if position.is_number:
            following = first + (len(walked) if "page" in position.words else sum(len(each.items) for each in walked))
        elif (following := _next_cursor(walked[-1].read)) is None:
            break
        walked.append(listing_of(await experiment.answer(position.put(arguments, following)), whole))
    return walked


async def _first_position(experiment: Experiment, arguments: JsonObject, position: Slot, first: RecordList) -> int:
    """Whether it counts from 0 or from 1. If the schema does not say, the server's answer for 1 does."""
    stated = position.default if isinstance(position.default, int) else position.shape.number("minimum")
    if stated in (0, 1):
        return int(stated)
    return int(listing_of(await experiment.answer(position.put(arguments, 1)), first).keys == first.keys)


def _disagreement(whole: RecordList, walked: list[RecordList], *, is_walked: bool) -> Suspicion | None:
    seen: list[str] = []
    for number, page in enumerate(walked, start=1):
        calls = [whole.read, *(each.read for each in walked[:number])]
        for item, key in zip(page.items, page.keys, strict=True):
            is_foreign = key not in whole.keys and len(seen) < max(len(whole.keys), 1)
            if key in seen or is_foreign:
                where = "one large page does not have" if is_foreign else "an earlier page had"
                message = f"Page {number} has {key[:80]}, which {where}."
                is_lacking = is_foreign and not whole.items
                assertion = whole.holding(item) if is_lacking else page.holding(item, matcher="not_contains")
                return Suspicion(
                    READS_DISAGREE, message, [*calls[1:], whole.read] if is_lacking else calls, [assertion]
                )
            seen.append(key)
    is_cut_short = len(walked) > MOST_PAGES
    missing = (
        [index for index, key in enumerate(whole.keys) if key not in seen] if is_walked and not is_cut_short else []
    )
    if not missing:
        return None
    index = missing[0]
    due = walked[: index // max(len(walked[0].items), 1) + 1]
    message = f"One large page has {whole.keys[index][:80]}, and no page of {len(walked[0].items)} does."
    return Suspicion(
        READS_DISAGREE,
        message,
        [whole.read, *(each.read for each in due)],
        [due[-1].holding(whole.items[index])],
        controls={whole.read: [whole.holding(whole.items[index])]},
    )


def _position_slot(tool: Tool) -> Slot | None:
    def is_a_position(slot: Slot) -> bool:
        if slot.is_number:
            return slot.is_named({"offset", "skip"}) or slot.words in (
                ("page",),
                ("page", "number"),
                ("start", "index"),
            )
        return slot.is_text and (
            slot.is_named({"cursor"}) or slot.words[-2:] in (("page", "token"), ("next", "token"), ("after",))
        )

    return next(filter(is_a_position, tool.slots), None)


def _next_cursor(page: PastCall) -> Any:
    facts = [
        fact
        for fact in page.facts
        if {"next", "cursor"} & {*fact.key} and not {"prev", "previous", "start"} & {*fact.key}
    ]
    new = [
        fact for fact in facts if (fact.value not in page.arguments.values() and not fact.beside) or "next" in fact.key
    ]
    return next((str(fact.value) for fact in sorted(new, key=lambda fact: "next" not in fact.key)), None)


def _has_a_next_key(page: PastCall) -> bool:
    return isinstance(page.data, dict) and bool(
        re.search(r'"\w*(next|cursor)\w*": (null|"")', as_typed(page.data), re.IGNORECASE)
    )


async def _parts_are_intact(slots: list[Slot], experiment: Experiment) -> Suspicion | None:
    """Characters of three bytes lie across the end of any buffer whose size is a power of two."""
    arguments, setup = await _a_wide_text(experiment)
    whole = await experiment.answer(arguments)
    require(_WIDE in whole.text and "\ufffd" not in whole.text)
    for slot in slots:
        for value in (each for each in (1, 2) if slot.schema.accepts(each)):
            part = await experiment.ask(slot.put(arguments, value))
            if broken := _BROKEN.search(part.text):
                message = f"With `{slot.name}` set to {value}, a character that the whole read has intact is broken."
                return Suspicion(READS_DISAGREE, message, [*setup, part], [lacks("\ufffd")], slot=slot, got=broken[0])
    return None


async def _a_wide_text(experiment: Experiment) -> tuple[JsonObject, list[PastCall]]:
    """The arguments that read one, and the calls that made it. On a live target it can only be hoped for."""
    recipe, server = experiment.recipe, experiment.server
    place = next(
        (
            slot
            for slot in recipe.tool.slots
            if slot.is_place and not slot.is_folder and slot.param in recipe.tool.required
        ),
        None,
    )
    contents = [
        slot for each in recipe.setup[-1:] for slot in new_texts(each) if recipe.call.shows(slot.get(each.arguments))
    ]
    if server.is_sealed and contents:
        text = _WIDE * min(contents[-1].shape.count("maxLength") or 3000, 3000)
        scene = await experiment.scene({contents[-1].get(recipe.setup[-1].arguments): text})
        return scene.repeater.step_of(recipe.call).arguments, [scene.made(recipe.setup[-1])]
    arguments = await experiment.arguments()
    if not (server.is_sealed and place and posixpath.splitext(place.get(arguments))[1] in (".txt", ".md", ".log", "")):
        return arguments, []
    value = posixpath.join(
        posixpath.dirname(place.get(arguments)), server.new_marker() + posixpath.splitext(place.get(arguments))[1]
    )
    real = await server.locate(place.get(arguments))
    require(real)
    file = FileToPut(
        path=posixpath.join(posixpath.dirname(real), posixpath.basename(value)), text=f"{_WIDE * 3000}\n" * 2
    )
    return place.put(arguments, value), [await experiment.send(Step(put_file=file))]
