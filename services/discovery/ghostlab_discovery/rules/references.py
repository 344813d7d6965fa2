"""`dangling_reference`, and `nothing_changed` for what never existed."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from ghostlab_discovery.history import PastCall, is_answered_alike
from ghostlab_discovery.rules.experiment import Experiment, Suspicion, Trial, View, require
from ghostlab_discovery.rules.recipe import Recipe, is_a_history
from ghostlab_discovery.rules.records import Record, pointer_to, records_in
from ghostlab_discovery.values.data import leaves
from ghostlab_discovery.values.markers import MARKER, markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds.state import DANGLING_REFERENCE, NOTHING_CHANGED
from ghostlab_formats.jobs.assertions import Assertion

_SAYS_IT_IGNORES = r"idempotent|ignor|silently|if (it|they|one) exists?|if (present|any)|no error|no effect|no-?op"
_RECORDS_OF_THE_PAST = {"log", "event", "history", "audit", "transaction", "payment", "order", "invoice"}


def unknown_ids(experiment: Experiment) -> Iterator[Trial]:
    slots = [
        slot
        for slot in experiment.recipe.references()
        if slot.is_id or markers_in(str(slot.get(experiment.recipe.call.arguments)))
    ]
    yield from (partial(_refuses_an_unknown, slot) for slot in slots[::-1][: experiment.breadth] if not slot.is_place)


def deleted_ids(experiment: Experiment) -> Iterator[Trial]:
    producer = experiment.recipe.producer
    if not (producer and experiment.recipe.tool.removes and experiment.recipe.tool.subject == producer.subject):
        return
    for other in experiment.recipes.values():
        for made in other.setup if not other.tool.removes and not other.tool.is_named(_RECORDS_OF_THE_PAST) else []:
            for slot in other.references() if made.step.tool == producer.step.tool else []:
                if _was_given_by(made, other.call, slot) and _referrer(
                    View(other.reads), other.call, slot.get(other.call.arguments)
                ):
                    yield partial(_leaves_no_reference, other, made, slot)


async def _refuses_an_unknown(slot: Slot, experiment: Experiment) -> Suspicion | None:
    recipe, scene = experiment.recipe, await experiment.scene()
    unknown = _unknown(slot.get(recipe.call.arguments), experiment.server.new_marker())
    call = await scene.attempt(values={slot: unknown})
    if not is_answered_alike(call, recipe.call):
        return None
    view = await scene.look()
    if _referrer(View(recipe.reads), recipe.call, slot.get(recipe.call.arguments)):
        holders = _holders(view, unknown)
        if holders and all(_is_from(call, record) for record in holders):
            record = holders[0]
            message = f"`{slot.name}` took {as_typed(unknown)}, which does not exist, and the reference is stored."
            return Suspicion(
                DANGLING_REFERENCE,
                message,
                [call, record.read],
                [_without(record, unknown)],
                slot=slot,
                may_be_refused=call,
                got=as_typed(record.fields),
            )
    is_seen = any(view.showing(str(each)) for each in (unknown, *call.born))
    could_be_seen = recipe.shown_texts or (
        recipe.tool.removes
        and any(read.shows(each) for read in recipe.reads for made in recipe.setup for each in made.born)
    )
    if is_seen or not could_be_seen or _form(call) != _form(recipe.call):
        return None
    require(not (recipe.tool.removes and recipe.tool.risk.idempotent) and not recipe.tool.says(_SAYS_IT_IGNORES))
    message = f"`{slot.name}` named {as_typed(unknown)}, which does not exist, and the reply was that of a success."
    return Suspicion(NOTHING_CHANGED, message, [call], expect="refusal", severity="warning", slot=slot)


async def _leaves_no_reference(other: Recipe, made: PastCall, slot: Slot, experiment: Experiment) -> Suspicion | None:
    """The other tool makes a record that refers to one, which this tool then deletes."""
    scene = await experiment.scene(recipe=other)
    referring, target = await scene.act(), scene.made(made)
    producer, value = experiment.recipe.producer, slot.get(referring.arguments)
    assert producer
    remover = scene.fork()
    remover.recipe = experiment.recipe
    remover.repeater.stand_in(producer, target)
    deletion = await remover.act()
    require(str(value) in deletion.references)
    view = await scene.look_until(lambda view: not _holders(view, value))
    holders = _holders(view, value)
    # While the record itself is still shown, as after a soft delete, a reference to it is sound.
    if not holders or not all(_is_from(referring, record) for record in holders):
        return None
    record = holders[0]
    message = (
        f"{as_typed(value)} was deleted, and {record.read.step.label} still refers to it in `{record.key_of(value)}`."
    )
    return Suspicion(
        DANGLING_REFERENCE,
        message,
        [referring, deletion, record.read],
        [_without(record, value)],
        "answer",
        got=as_typed(record.fields),
    )


def _referrer(view: View, write: PastCall, value: Any) -> bool:
    """Whether the write's record holds the value beside the record that it is the name of."""
    kinds = {_is_from(write, record) for record in _holders(view, value)}
    return kinds == {True, False}


def _holders(view: View, value: Any) -> list[Record]:
    reads = [read for read in view.reads if not is_a_history(read)]
    # A small number under another name is a count.
    records = [record for read in reads for record in records_in(read) if record.key_of(value)]
    return [
        each
        for each in records
        if not str(value).isdecimal() or re.search(r"(?i)ids?$|number", each.key_of(value) or "")
    ]


def _is_from(write: PastCall, record: Record) -> bool:
    if write.born:
        return any(record.key_of(marker) for marker in write.born)
    return len(write.references) > 1 and all(record.key_of(value) for value in write.references)


def _was_given_by(made: PastCall, call: PastCall, slot: Slot) -> bool:
    origin = call.inputs.get(slot.path)
    return slot.get(call.arguments) in made.born or bool(
        origin and (origin.call is made or origin.fact.beside in made.born)
    )


def _without(record: Record, value: Any) -> Assertion:
    key = record.key_of(value) or ""
    at = pointer_to(record.read, record.path[:-1]) if record.path and isinstance(record.path[-1], int) else None
    return Assertion(at=at, not_contains={key: record.fields[key]}) if at else Assertion(not_contains=str(value))


def _unknown(real: Any, marker: str) -> Any:
    """Of the same form, so that it is not refused for that."""
    if isinstance(real, int | float):
        return int(real) + 987_000
    if markers_in(real):
        return MARKER.sub(marker, real)
    return real[:-4] + "0f9e" if len(real) > 16 else f"{real}987" if real[-1:].isdecimal() else marker


def _form(call: PastCall) -> str:
    """The reply without the values that were sent. One that counts what it did differs here."""
    text = MARKER.sub("", call.trial.exchange.text)
    for _, value in leaves(call.arguments):
        text = (
            re.sub(rf"(?<!\w){re.escape(MARKER.sub('', str(value)))}(?!\w)", "", text)
            if len(str(value)) > 1 or isinstance(value, int)
            else text
        )
    return text
