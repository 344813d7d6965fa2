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
from ghostlab_formats.document import canonical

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
    items = [item for item in listed.items if slot.schema.accepts(_name(item, key, slot))]
    # The odd names are the likeliest to fail.
    odd = sorted(
        items,
        key=lambda item: (
            str(_name(item, key, slot)).isascii(),
            str(_name(item, key, slot)).isalnum(),
            -len(str(_name(item, key, slot))),
        ),
    )
    chosen = {canonical(item): item for item in [*items[:2], *odd[: 2 * experiment.breadth], *items[-2:]]}.values()
    got = [(item, await experiment.ask(slot.put(arguments, _name(item, key, slot)))) for item in chosen]
    found = [(item, call) for item, call in got if call.succeeded]
    require(found)
    for item, call in got:
        name = _name(item, key, slot)
        if other := call.succeeded and _another_item(call, item, key, listed):
            message = (
                f"Asked for {as_typed(name)}, which {read.step.label} lists, it returns {as_typed(other.fields[key])}."
            )
            return Suspicion(READS_DISAGREE, message, [listed.read, call], other.has(key, item[key])[-1:], slot=slot)
        if (
            not call.succeeded
            and any(_is_of_the_same_kind(item, each, key) for each, _ in found)
            and await _is_unknown(call, slot, experiment)
        ):
            require(
                name in [_name(each, key, slot) for each in listing_of(await experiment.repeat(read), listed).items]
            )
            message = (
                f"{read.step.label} lists {as_typed(name)}, and this tool answers as for a name that does not exist."
            )
            return Suspicion(
                READS_DISAGREE, message, [listed.read, call], slot=slot, controls={listed.read: [contains(str(name))]}
            )
    return None


def _key_for(slot: Slot, listed: RecordList) -> str | None:
    """The field of the items that the parameter takes. It is empty if the items are the names themselves."""
    if isinstance(listed.read.data, str):
        return None
    topic = frozenset({*listed.read.subject, *words(" ".join(map(str, listed.path)))})
    keys = list(listed.items[0]) if isinstance(listed.items[0], dict) else [""]
    fits = {key: fit_of(slot.tool, slot.name, words(key), topic | {*words(key)}) for key in keys}
    best = max(fits, key=lambda key: fits[key], default=None)
    return best if best is not None and fits[best] > GOOD_FIT else None


def _name(item: Any, key: str, slot: Slot) -> Any:
    name = item.get(key) if isinstance(item, dict) else item
    return str(name) if slot.is_text and isinstance(name, int) else name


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
    assert call.tool
    return (
        record
        if is_listed
        and not mentions_the_other
        and call.subject <= listed.read.subject
        and not call.tool.says("alias|redirect|synonym|canonical")
        else None
    )
