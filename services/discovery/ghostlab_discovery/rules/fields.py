"""`write_not_read_back` and `nothing_changed`: a field takes each value that it is given, 0 and false too."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.rules.experiment import Experiment, Scene, Suspicion, Trial, View, require, required
from ghostlab_discovery.rules.recipe import Recipe, is_a_history
from ghostlab_discovery.rules.records import Record, records_in
from ghostlab_discovery.values.maker import numbers
from ghostlab_discovery.values.markers import markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import ID_WORDS, as_typed, is_position, is_wait, words
from ghostlab_formats.checks.finding_kinds.state import NOTHING_CHANGED, WRITE_NOT_READ_BACK
from ghostlab_formats.checks.findings import Severity

_EMPTY: tuple[object, ...] = (None, "", 0, False, [], "0", "false", "none", "null", "no")
_SAYS_EMPTY_IS_SPECIAL = (
    r"\b(0|zero|empty|blank)\b[^.]{0,40}\b(mean|keep|leav|unchanged|default|unlimited|no limit|ignor)"
)


class _Try(NamedTuple):
    value: Any
    write: PastCall
    record: Record
    key: str

    @property
    def shown(self) -> Any:
        return self.record.fields[self.key]


def field_values(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    for slot in settable(recipe)[: 2 * experiment.breadth]:
        yield partial(_takes_each_value, slot)
    if recipe.references():
        yield _does_what_its_reply_says


def settable(recipe: Recipe) -> list[Slot]:
    """The parameters that have a field of their own name in the record that the call wrote."""
    fields = [slot for slot in recipe.tool.slots if _is_a_field(slot, recipe)]
    return [slot for slot in fields if record_of(recipe, recipe.call, View(recipe.reads), slot)]


def _is_a_field(slot: Slot, recipe: Recipe) -> bool:
    if slot.is_id or slot.is_dry_run or slot in recipe.references() or slot.name in recipe.tool.risk.credential_params:
        return False
    if slot.is_number:
        return not is_position(slot.name) and not is_wait(slot.name)
    return slot.is_free_text if slot.is_text else slot.shape.type != "object"


def record_of(recipe: Recipe, write: PastCall, view: View, slot: Slot | None = None) -> Record | None:
    """The record that a write made or changed. With a slot, only if it has that field."""
    for read in (each for each in view.reads if each.tool and not is_a_history(each)):
        records = [each for each in records_in(read) if slot is None or each.key_for(slot.words)]
        found = [each for each in records if any(each.key_of(marker) for marker in write.born)]
        if not found and not recipe.tool.creates:
            named = [each for each in records if _is_named_by(write, each)]
            found = [each for each in named if slot is None or recipe.tool.subject <= {*each.topic, *slot.words}]
        if len(found) == 1:
            return found[0]
    return None


def sample_values(slot: Slot, experiment: Experiment) -> list[Any]:
    """Two that differ, and then the one that a careless test takes for absent."""
    if slot.shape.type == "boolean":
        return [True, False]
    if slot.shape.members:
        return [each for each in slot.shape.members if each is not None][:3][::-1]
    if slot.is_number:
        values: list[Any] = [numbers(slot.shape, near)[0] for near in (2, 3)]
        return [each for each in [*dict.fromkeys(values), 0] if slot.schema.accepts(each)]
    # In a new record, empty text may rightly stand for a default.
    recipe = experiment.recipe
    is_optional = not recipe.tool.needs(slot) and slot.path[-1] != 0
    can_be_empty = is_optional and not recipe.tool.creates and recipe.references()
    texts = [experiment.server.new_marker() for _ in range(2)]
    return [each for each in [*texts, *([""] if can_be_empty else [])] if slot.schema.accepts(each)]


def holds(field: Any, value: Any) -> bool:
    if not value:
        return (field.lower() if isinstance(field, str) else field) in _EMPTY
    if isinstance(value, bool):
        return not holds(field, False)
    if isinstance(value, str):
        return value.casefold() in str(field).casefold()
    return str(field).removesuffix(".0") == str(value).removesuffix(".0")


def _is_named_by(write: PastCall, record: Record) -> bool:
    """Each of the write's own ids or names is in the record, or was what the read asked for."""
    specific = max(write.references, key=lambda value: _newness(write, value), default=None)
    if specific is None:
        return False
    key = record.key_of(specific)
    if key is None:
        return specific in record.read.references and int not in map(type, record.path) and len(record.path) < 2
    is_its_own_id = set(words(key)) <= ID_WORDS | write.subject | record.read.subject
    return not isinstance(record.fields[key], list) and (is_its_own_id or bool(markers_in(specific)))


def _newness(write: PastCall, value: str) -> tuple[int, str]:
    gave = [origin.call.number for origin in write.inputs.values() if str(origin.fact.value) == value]
    return max(gave + [each.number for each in write.needs if value in each.born], default=0), value


async def _takes_each_value(slot: Slot, experiment: Experiment) -> Suspicion | None:
    recipe, values, scene = experiment.recipe, sample_values(slot, experiment), await experiment.scene()
    require(len(values) > 1)
    tries = [await _set(scene, slot, value) for value in values]
    missed = [each for each in tries if not holds(each.shown, each.value)]
    is_special = values[-1] == slot.default or recipe.tool.says(_SAYS_EMPTY_IS_SPECIAL)
    # A page may show an empty value as a dash or a cross, so only another real value counts against it.
    shows_another = tries[-1].shown == tries[-2].shown or re.fullmatch(r"-?[\d.]+", str(tries[-1].shown))
    if missed == tries[-1:] and not values[-1] and shows_another and not is_special:
        kind, wrong, earlier = WRITE_NOT_READ_BACK, tries[-1], [] if recipe.tool.creates else [tries[-2].write]
    elif _is_ignored(slot, tries):
        kind, earlier = WRITE_NOT_READ_BACK if recipe.shown_texts else NOTHING_CHANGED, []
        wrong = next(each for each in missed if each.value)
    else:
        return None
    read, value = wrong.record.read, wrong.value
    message = f"`{slot.name}` was set to {as_typed(value)}, and {read.step.label} shows {as_typed(wrong.shown)}."
    assertions = wrong.record.has(wrong.key, [value] if isinstance(wrong.shown, list) and value else value)
    severity: Severity | None = "warning" if value == "" else None
    calls, got = [*earlier, wrong.write, read], as_typed(wrong.record.fields)
    return Suspicion(kind, message, calls, assertions, severity=severity, slot=slot, got=got)


def _is_ignored(slot: Slot, tries: list[_Try]) -> bool:
    """A field that shows other words than it takes, such as a label for a member, is no evidence."""
    shown = tries[0].shown
    is_comparable = not slot.shape.members or any(holds(shown, member) for member in slot.shape.members if member)
    is_constant = all(each.shown == shown for each in tries) and not isinstance(shown, dict)
    return is_comparable and is_constant and any(each.value and not holds(shown, each.value) for each in tries)


async def _set(scene: Scene, slot: Slot, value: Any) -> _Try:
    write = await scene.act(values={slot: value})

    def tried(view: View) -> _Try | None:
        record = record_of(scene.recipe, write, view, slot)
        return record and _Try(value, write, record, record.key_for(slot.words) or "")

    def is_settled(view: View) -> bool:
        found = tried(view)
        return found is None or value == slot.default or holds(found.shown, value)

    return required(tried(await scene.look_until(is_settled)))


async def _does_what_its_reply_says(experiment: Experiment) -> Suspicion | None:
    """A reply that returns the changed record must agree with the next read of it."""
    recipe = experiment.recipe
    require(any(len(each.fields) > 2 for each in records_in(recipe.call)))
    scene = await experiment.scene()
    before, write = await scene.look(), await scene.act()
    was = required(record_of(recipe, write, before))
    replies = (each.fields for each in records_in(write) if was.identity.items() <= each.fields.items())
    claimed = required(next(replies, None))
    shared = [key for key in claimed if key in was.fields]
    require(len(shared) > 2)
    changed = [key for key in shared if was.fields[key] != claimed[key] and isinstance(claimed[key], str | bool)]

    def is_unchanged(view: View) -> bool:
        now = record_of(recipe, write, view)
        return now is not None and now.fields == was.fields

    if not changed or not is_unchanged(view := await scene.look_until(lambda view: not is_unchanged(view))):
        return None
    now, key = required(record_of(recipe, write, view)), changed[0]
    said, shown = as_typed(claimed[key]), as_typed(now.fields[key])
    message = f"The reply says that `{key}` is now {said}, and {now.read.step.label} still shows {shown}."
    return Suspicion(NOTHING_CHANGED, message, [write, now.read], now.has(key, claimed[key]), got=as_typed(now.fields))
