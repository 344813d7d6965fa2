"""`filter_ignored` and `reads_disagree`: a filter leaves out what does not match, and nothing that does."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.reach.search import size_slot, with_room
from ghostlab_discovery.rules.experiment import Experiment, Suspicion, Trial, require, required
from ghostlab_discovery.rules.paging import is_steady, options_of, with_values
from ghostlab_discovery.rules.records import RecordList, listing_of
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed, format_of, words
from ghostlab_formats.checks.finding_kinds.state import FILTER_IGNORED, READS_DISAGREE

_PROMISES_A_FILTER = r"filter|\bonly\b|contain|match|restrict|narrow|limit\w* (\w+ )?to"
_RANKS = r"semantic|similar|relevan|embedding|vector|fuzzy|rank|closest|nearest|meaning"
_SHAPES_THE_REPLY = "sort order field include format cursor token highlight expand language locale timezone context"
_BOUNDS = {"min", "minimum", "max", "maximum"}
_NO_FILTER = {"exclude", "ignore", "not", "skip", "except", "without", *_SHAPES_THE_REPLY.split()}


def filters(experiment: Experiment) -> Iterator[Trial]:
    tool = experiment.recipe.tool
    slots = [slot for slot in tool.slots if _may_filter(slot, tool, experiment.recipe.call)]
    for slot in slots[: 2 * experiment.breadth]:
        if slot.shape.members or slot.shape.type == "boolean":
            yield partial(_members_divide_the_list, slot)
        elif slot.is_number and slot.is_named(_BOUNDS):
            yield partial(_a_bound_holds, slot)
        elif not slot.is_place and not slot.is_sql:
            others = [option for option in options_of(tool) if slot not in option][: experiment.breadth - 1]
            yield from (partial(_nonsense_matches_nothing, slot, option) for option in [{}, *others])
            yield partial(_a_real_value_finds_its_record, slot)


def _may_filter(slot: Slot, tool: Tool, call: PastCall) -> bool:
    if slot.is_named(_NO_FILTER) or slot is size_slot(tool) or len(slot.path) > 2:
        return False
    is_described = re.search(_PROMISES_A_FILTER, slot.description, re.IGNORECASE)
    is_a_parent = slot.is_id and slot.is_in(call.arguments)
    return bool(slot.is_search or is_described or is_a_parent or _field_of(slot, listing_of(call)))


async def _nonsense_matches_nothing(slot: Slot, option: dict[Slot, Any], experiment: Experiment) -> Suspicion | None:
    tool = experiment.recipe.tool
    arguments = with_values(await experiment.arguments(), option)
    nonsense = _nonsense(slot, experiment)
    require(len(nonsense) == 2)
    first = await experiment.ask(slot.put(arguments, nonsense[0]))
    listed = listing_of(first)
    if len(listed.items) < 2:
        return None
    real = slot.get(arguments) if slot.is_in(arguments) else _value_in(listed.items[0], slot, listed)
    inputs = [
        slot.put(arguments, nonsense[1]),
        slot.put(arguments, real) if real is not None and slot.schema.accepts(real) else arguments,
        arguments,
    ]
    others = [listing_of(await experiment.answer(each), listed) for each in inputs]
    if any(each.items != listed.items and each.keys != listed.keys for each in others):
        return None
    is_promised = re.search(_PROMISES_A_FILTER, slot.description or tool.description, re.IGNORECASE)
    require(not tool.says(_RANKS) and (is_promised or slot.is_search or _field_of(slot, listed)))
    require(not slot.is_number or slot.is_id or _field_of(slot, listed))
    values = " and ".join(map(as_typed, nonsense))
    message = (
        f"With `{slot.name}` set to {values}, the same {len(listed.items)} records come back as with a real value."
    )
    assertion = listed.holding(listed.items[0], matcher="not_contains")
    return Suspicion(
        FILTER_IGNORED, message, [first], [assertion], "answer", severity=None if is_promised else "warning", slot=slot
    )


async def _a_bound_holds(slot: Slot, experiment: Experiment) -> Suspicion | None:
    """The strictest bound that some record meets leaves out the record at the other end."""
    whole = await _unfiltered(experiment, slot)
    key = required(_field_of(slot, whole))
    numbered = [item for item in whole.items if type(_value_in(item, slot, whole)) in (int, float)]
    ordered = sorted(numbered, key=lambda item: item[key], reverse=slot.is_named({"max", "maximum"}))
    require(ordered and ordered[0][key] != ordered[-1][key] and ordered[-1][key])
    stray, bound = ordered[0], ordered[-1][key]
    listed = listing_of(await experiment.answer(slot.put(whole.read.arguments, bound)), whole)
    # One that leaves out some may be in another unit, or count a record with no value as a match.
    if listed.items != whole.items:
        return None
    message = f"With `{slot.name}` set to {bound}, every record comes back, also one whose {key} is {stray[key]}."
    return Suspicion(FILTER_IGNORED, message, [listed.read], [listed.holding(stray, matcher="not_contains")], slot=slot)


async def _members_divide_the_list(slot: Slot, experiment: Experiment) -> Suspicion | None:
    whole = await _unfiltered(experiment, slot)
    key, members = _field_of(slot, whole), slot.shape.members or [True, False]
    present = [each for each in members if any(_value_in(item, slot, whole) == each for item in whole.items)]
    require(key and present)
    absent = [each for each in members if each not in (*present, None) and str(each).lower() not in ("all", "any")]
    tried = [*present[:3], *absent[:1]]
    found = [listing_of(await experiment.answer(slot.put(whole.read.arguments, each)), whole) for each in tried]
    if len(tried) > 1 and all(sorted(each.keys) == sorted(whole.keys) for each in found):
        member, listed = tried[-1], found[-1]
        stray = required(next((item for item in whole.items if _value_in(item, slot, whole) != member), None))
        # A switch such as `archived` may add records, and a level may mean "at least".
        require(not re.search(r"includ|also|at least|or (above|higher)", slot.description, re.IGNORECASE))
        require(len(present) > 1 or re.search(r"filter|\bonly\b", slot.description, re.IGNORECASE))
        message = f"With `{slot.name}` set to {as_typed(member)}, records with another {key} come back too."
        return Suspicion(
            FILTER_IGNORED, message, [listed.read], [listed.holding(stray, matcher="not_contains")], slot=slot
        )
    return await _left_out(experiment, slot, whole, list(zip(tried, found, strict=True)))


async def _a_real_value_finds_its_record(slot: Slot, experiment: Experiment) -> Suspicion | None:
    whole = await _unfiltered(experiment, slot)
    require(slot.is_free_text and _field_of(slot, whole))
    held = dict.fromkeys(_value_in(item, slot, whole) for item in whole.items)
    values = [each for each in held if each and slot.schema.accepts(each)]
    require(len(values) > 1)
    tried = list(dict.fromkeys([*values[:2], *values[-experiment.breadth :]]))
    found = [listing_of(await experiment.answer(slot.put(whole.read.arguments, each)), whole) for each in tried]
    return await _left_out(experiment, slot, whole, list(zip(tried, found, strict=True)))


async def _left_out(
    experiment: Experiment, slot: Slot, whole: RecordList, found: list[tuple[Any, RecordList]]
) -> Suspicion | None:
    """If no value finds its records, the filter is about something else than the field of its name."""
    due = [
        (value, listed, item)
        for value, listed in found
        for item in whole.items
        if _value_in(item, slot, whole) == value
    ]
    keys = {id(item): key for item, key in zip(whole.items, whole.keys, strict=True)}
    missing = [(value, listed, item) for value, listed, item in due if keys[id(item)] not in listed.keys]
    if not missing or len(missing) == len(due) or len(missing[0][1].items) >= len(whole.items):
        return None
    require(await is_steady(experiment, whole, in_order=False))
    value, listed, item = missing[0]
    message = f"The whole list has {keys[id(item)][:80]}, and its own `{slot.name}`, {as_typed(value)}, leaves it out."
    calls, controls = [whole.read, listed.read], {whole.read: [whole.holding(item)]}
    return Suspicion(READS_DISAGREE, message, calls, [listed.holding(item)], slot=slot, controls=controls)


async def _unfiltered(experiment: Experiment, slot: Slot) -> RecordList:
    tool = experiment.recipe.tool
    require(slot.param not in tool.required)
    arguments = {name: value for name, value in (await experiment.arguments()).items() if name != slot.param}
    return listing_of(await experiment.answer(with_room(tool, arguments)))


def _nonsense(slot: Slot, experiment: Experiment) -> list[Any]:
    """Two values, of which at least the first can match nothing."""
    form = format_of(slot.name, slot.shape.text("format"))
    is_an_upper_end = slot.is_named({"max", "until", "before", "end", "to"})
    if form in ("date", "date-time"):
        values: list[Any] = [f"{year}-01-15" + "T09:30:00Z" * (form != "date") for year in (2098, 1971)]
    elif slot.is_number:
        values = [987_001, 987_002 if slot.is_id else 0]
    else:
        values = [f"zq{experiment.server.new_marker()[3:]}" for _ in range(2)] if slot.is_free_text else []
    return [each for each in (values[::-1] if is_an_upper_end else values) if slot.schema.accepts(each)]


def _field_of(slot: Slot, listed: RecordList) -> str | None:
    name = tuple(word for word in slot.words if word not in {"filter", "by", *(_BOUNDS if slot.is_number else ())})
    keys = (key for item in listed.items[:5] if isinstance(item, dict) for key in item)
    return next((key for key in keys if words(key) == name), None)


def _value_in(item: Any, slot: Slot, listed: RecordList) -> Any:
    """What the item has in the filter's field, or else its longest text."""
    if not isinstance(item, dict):
        return item if isinstance(item, str) else None
    key = _field_of(slot, listed)
    value = (
        item.get(key) if key else max((each for each in item.values() if isinstance(each, str)), key=len, default=None)
    )
    value = next(iter(value), None) if isinstance(value, list) else value
    return None if isinstance(value, dict | list) else value
