"""`dangling_reference`, and `nothing_changed` for what never existed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from ghostlab_discovery.history import PastCall, is_answered_alike
from ghostlab_discovery.rules.experiment import Experiment, Suspicion, Trial, View, require, required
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
    recipe = experiment.recipe
    slots = [slot for slot in recipe.references() if slot.is_id or markers_in(str(slot.get(recipe.call.arguments)))]
    yield from (partial(_refuses_an_unknown, slot) for slot in slots[::-1][: experiment.breadth] if not slot.is_place)


def deleted_ids(experiment: Experiment) -> Iterator[Trial]:
    tool, producer = experiment.recipe.tool, experiment.recipe.producer
    if not (producer and tool.removes and experiment.recipe.acts_on_its_own_kind):
        return
    for other in experiment.recipes.values():
        if other.tool.removes or other.tool.is_named(_RECORDS_OF_THE_PAST):
            continue
        targets = [made for made in other.setup if made.step.tool == producer.step.tool]
        for made, slot in product(targets, other.references()):
            if _was_given_by(made, other.call, slot) and _stores_a_reference(other, slot):
                yield partial(_leaves_no_reference, other, made, slot)


async def _refuses_an_unknown(slot: Slot, experiment: Experiment) -> Suspicion | None:
    recipe, scene = experiment.recipe, await experiment.scene()
    unknown = _unknown(slot.get(recipe.call.arguments), experiment.server.new_marker())
    call = await scene.attempt(values={slot: unknown})
    if not is_answered_alike(call, recipe.call):
        return None
    view = await scene.look()
    if _stores_a_reference(recipe, slot) and (record := _dangling(view, call, unknown)):
        message = f"`{slot.name}` took {as_typed(unknown)}, which does not exist, and the reference is stored."
        return replace(_held_by(record, unknown, message, [call]), slot=slot, may_be_refused=call)
    is_seen = any(view.showing(str(each)) for each in (unknown, *call.born))
    shows_the_setup = any(View(recipe.reads).showing(each) for made in recipe.setup for each in made.born)
    could_be_seen = recipe.shown_texts or (recipe.tool.removes and shows_the_setup)
    if is_seen or not could_be_seen or _form(call) != _form(recipe.call):
        return None
    require(not (recipe.tool.removes and recipe.tool.risk.idempotent) and not recipe.tool.says(_SAYS_IT_IGNORES))
    message = f"`{slot.name}` named {as_typed(unknown)}, which does not exist, and the reply was that of a success."
    return Suspicion(NOTHING_CHANGED, message, [call], expect="refusal", severity="warning", slot=slot)


async def _leaves_no_reference(other: Recipe, made: PastCall, slot: Slot, experiment: Experiment) -> Suspicion | None:
    """The other tool makes a record that refers to one, which this tool then deletes."""
    scene = await experiment.scene(recipe=other)
    referring, target = await scene.act(), scene.made(made)
    value, remover = slot.get(referring.arguments), replace(scene.fork(), recipe=experiment.recipe)
    remover.repeater.stand_in(required(experiment.recipe.producer), target)
    deletion = await remover.act()
    require(str(value) in deletion.references)
    record = _dangling(await scene.look_until(lambda view: not _holders(view, value)), referring, value)
    if record is None:
        return None
    where = f"{record.read.step.label} still refers to it in `{record.key_of(value)}`"
    message = f"{as_typed(value)} was deleted, and {where}."
    return replace(_held_by(record, value, message, [referring, deletion]), expect="answer")


def _stores_a_reference(recipe: Recipe, slot: Slot) -> bool:
    """Whether the reads show the value both in the record that the call wrote and in the one that it names."""
    holders = _holders(View(recipe.reads), slot.get(recipe.call.arguments))
    return {_is_from(recipe.call, record) for record in holders} == {True, False}


def _dangling(view: View, write: PastCall, value: Any) -> Record | None:
    """While the record that it names is still shown, as after a soft delete, a reference is sound."""
    holders = _holders(view, value)
    return holders[0] if holders and all(_is_from(write, record) for record in holders) else None


def _held_by(record: Record, value: Any, message: str, writes: list[PastCall]) -> Suspicion:
    calls, assertions = [*writes, record.read], [_without(record, value)]
    return Suspicion(DANGLING_REFERENCE, message, calls, assertions, got=as_typed(record.fields))


def _holders(view: View, value: Any) -> list[Record]:
    def holds(record: Record) -> bool:
        key = record.key_of(value)
        # A small number under another name is a count.
        return key is not None and (not str(value).isdecimal() or bool(re.search(r"(?i)ids?$|number", key)))

    return [record for read in view.reads if not is_a_history(read) for record in records_in(read) if holds(record)]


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
        if len(str(value)) > 1 or isinstance(value, int):
            text = re.sub(rf"(?<!\w){re.escape(MARKER.sub('', str(value)))}(?!\w)", "", text)
    return text
