"""`reads_disagree`: what a list names can be got, and is the same thing."""

import posixpath
from collections.abc import Iterator
from functools import partial
from typing import Any

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.reach.hints import Hints
from ghostlab_discovery.rules.experiment import Experiment, Suspicion, Trial, contains, require
from ghostlab_discovery.rules.records import Record, RecordList, listing_of, records_in
from ghostlab_discovery.values.known import GOOD_FIT, fit_of
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed, words
from ghostlab_formats.checks.finding_kinds.state import READS_DISAGREE

_KINDS = {"type", "kind", "status", "state", "is", "deleted", "archived", "hidden", "visibility"}


def listed_records(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    keys = [slot for slot in recipe.tool.slots if slot.is_in(recipe.call.arguments) and (slot.is_text or slot.is_id)]
    for slot in (each for each in keys[-2:] if not each.is_search and not each.is_sql):
        for read in recipe.reads:
            listed = listing_of(read)
            if len(listed.items) > 1 and (key := _key_for(slot, listed)) is not None:
                yield partial(_each_can_be_got, slot, read, key)


async def _each_can_be_got(slot: Slot, read: PastCall, key: str, experiment: Experiment) -> Suspicion | None:
    arguments, listed = await experiment.arguments(), listing_of(await experiment.repeat(read))
    items = {name: item for item in listed.items if (name := _name(item, key, slot)) is not None}
    got = {name: await experiment.ask(slot.put(arguments, name)) for name in _sample([*items], experiment.breadth)}
    found = [items[name] for name, call in got.items() if call.succeeded]
    require(found)
    for name, call in got.items():
        item, lists_it = items[name], f"{read.step.label} lists {as_typed(name)}"
        if other := call.succeeded and _another_item(call, item, key, listed):
            message = f"{lists_it}, and asked for that, this tool returns {as_typed(other.fields[key])}."
            return Suspicion(READS_DISAGREE, message, [listed.read, call], other.has(key, item[key])[-1:], slot=slot)
        is_owed = not call.succeeded and any(_is_of_the_same_kind(item, each, key) for each in found)
        if is_owed and await _is_unknown(call, slot, experiment):
            again = listing_of(await experiment.repeat(read), listed)
            require(any(_name(each, key, slot) == name for each in again.items))
            message = f"{lists_it}, and this tool answers as for a name that does not exist."
            controls = {listed.read: [contains(str(name))]}
            return Suspicion(READS_DISAGREE, message, [listed.read, call], slot=slot, controls=controls)
    return None


def _sample(names: list[str | int], breadth: int) -> list[str | int]:
    """The first, the last, and the odd ones, which are the likeliest to fail."""
    odd = sorted(names, key=lambda name: (str(name).isascii(), str(name).isalnum(), -len(str(name))))
    return list(dict.fromkeys([*names[:2], *odd[: 2 * breadth], *names[-2:]]))


def _key_for(slot: Slot, listed: RecordList) -> str | None:
    """The field of the items that the parameter takes. It is empty if the items are the names themselves."""
    if isinstance(listed.read.data, str):
        return None
    keys = list(listed.items[0]) if isinstance(listed.items[0], dict) else [""]
    fits = {key: fit_of(slot.tool, slot.name, words(key), listed.topic | {*words(key)}) for key in keys}
    best = max(fits, key=lambda key: fits[key], default=None)
    return best if best is not None and fits[best] > GOOD_FIT else None


def _name(item: Any, key: str, slot: Slot) -> str | int | None:
    """None if the parameter would not take it."""
    name = item.get(key) if isinstance(item, dict) else item
    name = str(name) if slot.is_text and isinstance(name, int) else name
    return name if isinstance(name, str | int) and slot.schema.accepts(name) else None


def _is_of_the_same_kind(item: Any, other: Any, key: str) -> bool:
    """A folder is no file, and a draft may not be public."""
    names = [str(each.get(key) if isinstance(each, dict) else each) for each in (item, other)]
    if len({(posixpath.splitext(name)[1] if "." in names[1] else "", name.endswith("/")) for name in names}) > 1:
        return False
    kinds = [field for field in item if not _KINDS.isdisjoint(words(field))] if isinstance(item, dict) else []
    return all(item[field] == other.get(field) for field in kinds)


async def _is_unknown(refused: PastCall, slot: Slot, experiment: Experiment) -> bool:
    """Whether the refusal is the one for a name that was made up, or an error. Another may have its reasons."""
    if refused.trial.exchange.why_not_served:
        return False
    name = slot.get(refused.arguments)
    made_up = 987_001 if isinstance(name, int) else experiment.server.new_marker() + posixpath.splitext(name)[1]
    control = await experiment.ask(slot.put(refused.arguments, made_up))
    gists = {Hints(each.trial.exchange.text, each.arguments).gist[:30] for each in (refused, control)}
    return not control.succeeded and len(gists) == 1


def _another_item(call: PastCall, item: Any, key: str, listed: RecordList) -> Record | None:
    """An alias names what it stands for."""
    record = next((each for each in records_in(call) if key in each.fields and len(each.path) < 2), None)
    if record is None or not isinstance(item, dict) or record.fields[key] == item[key]:
        return None
    is_listed = any(isinstance(each, dict) and each.get(key) == record.fields[key] for each in listed.items)
    mentions_the_other = record.fields[key] in item.values() or Record(call, (), record.fields).key_of(item[key])
    may_be_an_alias = mentions_the_other or (call.tool and call.tool.says("alias|redirect|synonym|canonical"))
    return record if is_listed and call.subject <= listed.read.subject and not may_be_an_alias else None
