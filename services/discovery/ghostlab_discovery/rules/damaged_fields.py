"""`write_damages_data`: the fields and lines of a record that a write does not name survive it."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.rules.experiment import Experiment, Suspicion, Trial, View, contains, require
from ghostlab_discovery.rules.fields import holds, record_of, sample_values, settable
from ghostlab_discovery.rules.recipe import Recipe, is_a_history, new_texts
from ghostlab_discovery.values.data import Path, last_name, leaves
from ghostlab_discovery.values.markers import markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed, words
from ghostlab_formats.checks.finding_kinds.state import WRITE_DAMAGES_DATA
from ghostlab_formats.checks.findings import Severity

MOST_ON_A_PAGE = 40
"""A read that shows more markers may be a full page, which drops its oldest."""

_SAYS_IT_REPLACES = r"replac|overwrit|upsert|\bPUT\b|\breset|\bclear"
_SAYS_ONLY_WHAT_IS_GIVEN = r"\bonly\b|unchanged|\bpartial|\bpreserv|\bkeep"
_ADDING = {"add", "append", "prepend", "insert", "attach"}
_EDITING = {"update", "edit", "patch", "rename"}


class _Update(NamedTuple):
    """A call with every field, and then one with fewer, each with the reads that followed it."""

    full: PastCall | None
    before: View
    sparse: PastCall
    after: View

    @property
    def writes(self) -> list[PastCall]:
        return [self.full, self.sparse] if self.full else [self.sparse]


def other_fields(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    fields = dict.fromkeys([*recipe.shown_texts, *settable(recipe)])
    if fields and recipe.references() and not recipe.tool.removes:
        optional: list[Slot | None] = [slot for slot in fields if not recipe.tool.needs(slot)]
        yield from (partial(_keeps_other_fields, slot) for slot in optional[: experiment.breadth] or [None])


def other_lines(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    contents = {slot.get(each.arguments) for each in recipe.setup for slot in new_texts(each)}
    contents |= {marker for each in recipe.setup if (put := each.step.put_file) for marker in markers_in(put.text)}
    for slot in recipe.references() if recipe.shown_texts else []:
        if (marker := slot.get(recipe.call.arguments)) in contents and not recipe.is_a_key(marker):
            yield from (partial(_keeps_other_lines, marker, ending) for ending in ("\n", "\r\n"))


async def _keeps_other_fields(only: Slot | None, experiment: Experiment) -> Suspicion | None:
    """`only` is the one optional field that the second call sets."""
    recipe, scene = experiment.recipe, await experiment.scene()
    require(not recipe.tool.says(_SAYS_IT_REPLACES) or recipe.tool.says(_SAYS_ONLY_WHAT_IS_GIVEN))
    samples = {slot: values[0] for slot in settable(recipe) if (values := sample_values(slot, experiment))}
    settings = {slot: value for slot, value in samples.items() if not slot.is_text}
    full = await scene.act(values=settings) if only or recipe.tool.is_named(_ADDING) else None
    before = await scene.look()
    kept = [*recipe.references(), only]
    left_out = [slot for slot in recipe.tool.slots if slot not in kept and not recipe.tool.needs(slot)]
    sparse = await scene.act(values={slot: samples[slot] for slot in samples if slot is only}, without=left_out)
    update = _Update(full, before, sparse, await scene.look())
    return _changed_setting(recipe, update, settings) or _lost_text(experiment, update)


def _changed_setting(recipe: Recipe, update: _Update, settings: dict[Slot, Any]) -> Suspicion | None:
    """A number, a switch or a choice has no marker, so it is looked up by its name in the record."""
    if update.full is None or recipe.tool.creates:
        return None
    for slot, value in settings.items():
        was = record_of(recipe, update.full, update.before, slot)
        now = record_of(recipe, update.sparse, update.after, slot)
        if slot.is_in(update.sparse.arguments) or was is None or now is None or was.identity != now.identity:
            continue
        key = now.key_for(slot.words) or ""
        if holds(was.fields.get(key), value) and not holds(now.fields[key], value):
            change = f"from {as_typed(value)} to {as_typed(now.fields[key])}"
            message = f"A call that left out `{slot.name}` changed it {change}."
            calls, unchanged = [*update.writes, now.read], now.has(key, was.fields[key])
            return Suspicion(WRITE_DAMAGES_DATA, message, calls, unchanged, got=as_typed(now.fields))
    return None


def _lost_text(experiment: Experiment, update: _Update) -> Suspicion | None:
    births = experiment.server.history.births
    named = {*update.sparse.sent_markers, *(each for write in update.writes for each in write.references)}
    for was, now in zip(update.before.reads, update.after.reads, strict=True):
        ours = [each for each in was.shown_markers if births.get(each) in experiment.calls]
        # If the whole record is gone from this read, it was moved or closed.
        is_still_shown = was.step == now.step and any(map(now.shows, [*update.sparse.born, *ours]))
        if is_a_history(was) or not is_still_shown or len(was.shown_markers) > MOST_ON_A_PAGE:
            continue
        for marker in (each for each in ours if each not in named and not now.shows(each)):
            name = next(map(last_name, _places_of(marker, births[marker].arguments)), "")
            if severity := _severity_of_loss(experiment, update, marker, name, was, now):
                message = f"A call that did not name `{name}` took away its value {marker}."
                calls = [*update.writes, now]
                return Suspicion(WRITE_DAMAGES_DATA, message, calls, [contains(marker)], severity=severity)
    return None


def _severity_of_loss(
    experiment: Experiment, update: _Update, marker: str, name: str, was: PastCall, now: PastCall
) -> Severity | None:
    """None if the call was meant to replace the text, which was given to the parameter `name`."""
    tool, sparse = experiment.recipe.tool, update.sparse
    places = _places_of(marker, was.data)
    rewritten = {last_name(path) for each in sparse.born for path in _places_of(each, now.data)}
    passed = {words(last_name(path))[-1:] for path, _ in leaves(sparse.arguments)}
    is_replaced = words(name)[-1:] in passed or not rewritten.isdisjoint(map(last_name, places))
    if tool.is_named(_ADDING) and rewritten and is_replaced:
        was_in_a_list = any(isinstance(step, int) for path in places[:1] for step in path[-1:])
        return "error" if tool.is_named({"append"}) or was_in_a_list else "warning"
    if update.full and marker in update.full.born and words(name)[-1:] not in passed:
        return "error"
    if rewritten and not is_replaced:
        return "error" if tool.says(_SAYS_ONLY_WHAT_IS_GIVEN) or tool.is_named(_EDITING) else "warning"
    return None


def _places_of(marker: str, data: Any) -> list[Path]:
    return [path for path, value in leaves(data) if marker in str(value).lower()]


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
            severity: Severity = "warning" if only_endings else "error"
            message = f"An edit of one line of three {what}."
            return Suspicion(WRITE_DAMAGES_DATA, message, [write, now], [contains(kept)], severity=severity)
    return None
