"""`write_damages_data`: the records that a write does not name survive it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.rules.experiment import (
    Experiment,
    Scene,
    Suspicion,
    Trial,
    View,
    contains,
    require,
    required,
)
from ghostlab_discovery.rules.recipe import Recipe, is_a_history
from ghostlab_discovery.values.markers import in_script, markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds.state import WRITE_DAMAGES_DATA

TwoNames = Callable[[str, str], tuple[str, str]]
"""Makes two names that are easy to confuse out of two markers."""

_PROMISES_A_REFUSAL = (
    r"\b(exists?|there already|already|occupied|taken|duplicate)\b[^.]{0,60}\b(fail|error|refus|reject)"
    r"|\b(fail|error|refus|reject)\w*\b[^.]{0,60}\b(exists?|already|occupied|taken)|(never|not|n't|without) overwrit"
)
_ALIKE_NAMES: list[TwoNames] = [
    lambda one, other: (in_script(one, "а"), in_script(other, "一")),
    lambda one, other: (f"{one} C++", f"{one} C#"),
    lambda one, other: (f"{one} {'long ' * 8}first", f"{one} {'long ' * 8}other"),
]


def other_records(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    if recipe.producer and any(map(View(recipe.reads).showing, recipe.producer.born)):
        yield _keeps_other_records
    may_collide = experiment.server.is_sealed and not recipe.tool.says(r"slug|normali[sz]")
    for slot in recipe.shown_texts[:2] if may_collide else []:
        yield from (partial(_keeps_alike_names_apart, slot, names) for names in _ALIKE_NAMES)


def occupied_destination(experiment: Experiment) -> Iterator[Trial]:
    recipe, tool = experiment.recipe, experiment.recipe.tool
    has_a_guard = any(slot.is_named({"overwrite"}) and slot.default is False for slot in tool.slots)
    if has_a_guard or tool.says(_PROMISES_A_REFUSAL):
        names = [
            slot.get(recipe.call.arguments) for slot in tool.slots if slot.names_a_thing or slot in recipe.shown_texts
        ]
        new = [marker for marker in markers_in(names) if marker in recipe.call.born]
        yield from (
            partial(_keeps_the_destination, each) for each in new[:2] if each == new[0] or recipe.is_a_key(each)
        )


async def _keeps_other_records(experiment: Experiment) -> Suspicion | None:
    """The other record's name begins with this one's. After a removal, a new record must not take its id."""
    recipe, scene = experiment.recipe, await experiment.scene()
    producer, other = required(recipe.producer), scene.fork()
    is_matched_by_text = any(slot.is_search for slot in recipe.references()) or not experiment.server.is_sealed
    names = [] if is_matched_by_text else producer.born[:1]
    own = [*filter((await scene.look()).showing, scene.made(producer).born)] if recipe.tool.removes else []
    made = await other.make(producer, {each: scene.text(each) + experiment.server.new_marker() for each in names})
    require(other.step() != scene.step())
    before = await other.look()
    kept = [marker for marker in made.born if before.showing(marker)]
    # Some tools always write to the same place.
    require(kept and (not own or all(map((await scene.look()).showing, own))))
    calls = [made, await scene.act()]
    suspicion = await _loss(other, before, kept, calls, "A call on one record took away {} of another.")
    if suspicion or not (recipe.tool.removes and producer.tool):
        return suspicion
    calls.append(await scene.fork().make(producer))
    suspicion = await _loss(
        other, before, kept, calls, f"After {recipe.tool.name}, a new record took the place of {{}}."
    )
    return suspicion and replace(suspicion, tool=producer.tool.name)


async def _keeps_alike_names_apart(slot: Slot, names: TwoNames, experiment: Experiment) -> Suspicion | None:
    recipe, new = experiment.recipe, experiment.server.new_marker
    marker = slot.get(recipe.call.arguments)
    names_a_new_record = slot is recipe.shown_texts[0] and (recipe.tool.creates or not recipe.references())
    require(recipe.is_a_key(marker) or names_a_new_record)
    suspicion = await _second_takes_the_first(experiment, marker, *names(new(), new()))
    # Some tools keep one value, whatever its name.
    require(suspicion is None or await _second_takes_the_first(experiment, marker, new(), new()) is None)
    return suspicion


async def _second_takes_the_first(experiment: Experiment, marker: str, name: str, other_name: str) -> Suspicion | None:
    scene = await experiment.scene()
    other = scene.fork()
    first, before = await scene.act({marker: name}), await scene.look()
    kept = [each for each in (name, *(each for each in first.born if each not in name)) if before.showing(each)]
    require(kept)
    calls = [first, await other.act({marker: other_name})]
    return await _loss(scene, before, kept, calls, f"Writing {as_typed(other_name)} took away {{}}, of another record.")


async def _keeps_the_destination(marker: str, experiment: Experiment) -> Suspicion | None:
    recipe, scene = experiment.recipe, await experiment.scene()
    # Where the write moves or copies something, the second one brings another thing to the same place.
    other = scene.fork()
    if recipe.producer and not recipe.tool.creates:
        await other.make(recipe.producer)
    first, before = await scene.act(), await scene.look()
    ours = [*(scene.made(recipe.producer).born if recipe.producer else []), *first.born]
    kept = [each for each in ours if each != scene.text(marker) and before.showing(each)]
    require(kept)
    second = await other.attempt({marker: scene.text(marker)})
    if not second.succeeded:
        return None
    message = "The description says that an occupied name is refused. The call succeeded, and took away {}."
    suspicion = await _loss(scene, before, kept, [first, second], message)
    return suspicion and replace(suspicion, may_be_refused=second)


async def _loss(scene: Scene, before: View, kept: list[str], calls: list[PastCall], message: str) -> Suspicion | None:
    """Only what no read shows any more is lost: one may show just the newest, or the current."""
    after = await scene.look()
    present = View([read for read in after.reads if not is_a_history(read)])
    lost = next((each for each in kept if not present.showing(each)), None)
    read = before.showing(lost) if lost else None
    if read is None or is_a_history(read) or _shows_only_the_current(read, scene.recipe):
        return None
    calls = [*calls, after.same_read(before, read)]
    return Suspicion(WRITE_DAMAGES_DATA, message.replace("{}", as_typed(lost)), calls, [contains(lost)])


def _shows_only_the_current(read: PastCall, recipe: Recipe) -> bool:
    """A read that names no record and lists none, such as a status."""
    if read.tool is None or read.arguments or read.tool.is_named({"list"}):
        return False
    shows_several = isinstance(read.data, str) and len(read.shown_markers) > len(recipe.call.born)
    return not shows_several and "[" not in as_typed(read.data)
