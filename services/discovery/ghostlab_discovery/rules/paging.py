"""`reads_disagree`: small pages add up to one large page."""

import math
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.reach.search import has_data, size_slot, with_room
from ghostlab_discovery.rules.experiment import Experiment, Suspicion, Trial, require
from ghostlab_discovery.rules.records import RecordList, listing_of
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.text_lists import EVERY_LINE
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds.state import READS_DISAGREE
from ghostlab_formats.document import JsonObject

MOST_PAGES = 6
BASELINES = 3

_SORTING = {"sort", "order", "direction", "desc", "descending", "reverse"}
_NUMBERED_POSITIONS = [("page",), ("page", "number"), ("start", "index")]
_CURSORS = [("page", "token"), ("next", "token"), ("after",)]


def pages(experiment: Experiment) -> Iterator[Trial]:
    tool = experiment.recipe.tool
    if size := size_slot(tool):
        for option in [{}, *options_of(tool)[: 2 * experiment.breadth]]:
            yield partial(_pages_add_up, size, option)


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
    whole, walked = await _large_and_small_pages(experiment, size, option)
    suspicion = _disagreement(whole, walked)
    if suspicion is None and any(slot.is_named(_SORTING) for slot in option):
        suspicion = _out_of_order(whole, walked)
        # Some tools give the newest few in the order of their age, whatever the option.
        require(suspicion is None or not _out_of_order(*await _large_and_small_pages(experiment, size, {})))
    require(suspicion is None or await is_steady(experiment, whole, in_order=True))
    if suspicion and option:
        suspicion.message = f"With {as_typed(with_values({}, option))}: {suspicion.message}"
    return suspicion


async def _large_and_small_pages(
    experiment: Experiment, size: Slot, option: dict[Slot, Any]
) -> tuple[RecordList, list[RecordList]]:
    tool = experiment.recipe.tool
    arguments = with_values(await experiment.arguments(), option)
    position = _position_slot(tool)
    if position and position.param not in tool.required:
        arguments = position.drop(arguments)
    whole = listing_of(await experiment.answer(with_room(tool, arguments)))
    if isinstance(whole.read.data, str) and len(whole.items) < 2 and has_data(whole.read):
        whole = listing_of(whole.read, whole._replace(path=(EVERY_LINE,)))
    count = max(2, math.ceil(len(whole.items) / MOST_PAGES), int(size.shape.number("minimum") or 0))
    walked = await _walk(experiment, size.put(arguments, count), position, whole if whole.items else None)
    first = walked[0]
    # In text, a line of a heading or a footer may look like an item.
    require(len(first.items) == count if isinstance(first.read.data, str) else len(first.items) <= count)
    require(len({*whole.keys}) == len(whole.keys) and not _has_positions(whole, walked))
    require(len(whole.items) > count or (first.items and not whole.items))
    require(whole.path != (EVERY_LINE,) or first.items == whole.items[:count])
    return whole, walked


def _has_positions(whole: RecordList, walked: list[RecordList]) -> bool:
    """An item with no id may hold its place on the page, and so differ between pages in its digits alone."""
    if any(isinstance(item, dict) and whole.identity_of(item).keys() < item.keys() for item in whole.items):
        return False
    blurred = {re.sub(r"\d+", "", key) for key in whole.keys}
    others = {key for page in walked for key in page.keys} - {*whole.keys}
    return bool(others) and all(re.sub(r"\d+", "", key) in blurred for key in others)


async def _walk(
    experiment: Experiment, arguments: JsonObject, position: Slot | None, whole: RecordList | None
) -> list[RecordList]:
    walked = [listing_of(await experiment.answer(arguments), whole)]
    if position is None or whole is None:
        return walked
    first = await _first_position(experiment, arguments, position, walked[0]) if position.is_number else 0
    while walked[-1].items and len(walked) <= MOST_PAGES:
        seen = sum(len(each.items) for each in walked)
        steps = len(walked) * (1 if "page" in position.words else len(walked[0].items))
        following = first + steps if position.is_number else _next_cursor(walked[-1].read)
        if following is None or seen >= len(whole.items):
            break
        walked.append(listing_of(await experiment.answer(position.put(arguments, following)), whole))
    return walked


async def _first_position(experiment: Experiment, arguments: JsonObject, position: Slot, first: RecordList) -> int:
    """Whether it counts from 0 or from 1. If the schema does not say, the server's answer for 1 does."""
    stated = position.default if isinstance(position.default, int) else position.shape.number("minimum")
    # Where lines count from 1, a 0 often means the first too.
    if stated == 1 or (stated == 0 and not isinstance(first.read.data, str)):
        return int(stated == 1)
    return int(listing_of(await experiment.answer(position.put(arguments, 1)), first).keys == first.keys)


def _disagreement(whole: RecordList, walked: list[RecordList]) -> Suspicion | None:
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
    missing = [index for index, key in enumerate(whole.keys) if key not in seen]
    if not missing or not _reaches_the_end(walked):
        return None
    item, size = whole.items[missing[0]], len(walked[0].items)
    due = walked[: missing[0] // max(size, 1) + 1]
    message = f"One large page has {whole.keys[missing[0]][:80]}, and no page of {size} does."
    calls, controls = [whole.read, *(each.read for each in due)], {whole.read: [whole.holding(item)]}
    return Suspicion(READS_DISAGREE, message, calls, [due[-1].holding(item)], controls=controls)


def _reaches_the_end(walked: list[RecordList]) -> bool:
    first = walked[0].read
    position = first.tool and _position_slot(first.tool)
    could_go_on = position and (position.is_number or len(walked) > 1 or _has_a_next_key(first))
    return bool(could_go_on) and len(walked) <= MOST_PAGES


def _out_of_order(whole: RecordList, walked: list[RecordList]) -> Suspicion | None:
    """A tie may move an item to the next page, but not the first to the last: each page was sorted by itself."""
    first = walked[0]
    if (
        len(walked) < 3
        or whole.keys[0] not in walked[-1].keys
        or not {*first.keys}.isdisjoint(whole.keys[: len(first.keys)])
    ):
        return None
    message = f"One large page begins with {whole.keys[0][:80]}, which small pages give last."
    controls = {whole.read: [whole.holding(whole.items[0])]}
    return Suspicion(
        READS_DISAGREE, message, [whole.read, first.read], [first.holding(whole.items[0])], controls=controls
    )


def _position_slot(tool: Tool) -> Slot | None:
    def is_a_position(slot: Slot) -> bool:
        if slot.is_number:
            return slot.is_named({"offset", "skip"}) or slot.words in _NUMBERED_POSITIONS
        return slot.is_text and (slot.is_named({"cursor"}) or slot.words[-2:] in _CURSORS)

    return next(filter(is_a_position, tool.slots), None)


def _next_cursor(page: PastCall) -> Any:
    forward = [fact for fact in page.facts if {"prev", "previous", "start"}.isdisjoint(fact.key)]
    named = [fact.value for fact in forward if "next" in fact.key]
    cursors = [fact.value for fact in forward if "cursor" in fact.key and not fact.beside]
    return next(map(str, [*named, *(each for each in cursors if each not in page.arguments.values())]), None)


def _has_a_next_key(page: PastCall) -> bool:
    return isinstance(page.data, dict) and bool(
        re.search(r'"\w*(next|cursor)\w*": (null|"")', as_typed(page.data), re.IGNORECASE)
    )
