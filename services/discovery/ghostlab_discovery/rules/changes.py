"""`nothing_changed`, `dry_run_writes` and `not_idempotent`: a call changes something exactly when it says so."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from ghostlab_discovery.effects.differences import noise_between, real_differences
from ghostlab_discovery.effects.watch import CONTROL_SECONDS
from ghostlab_discovery.history import PastCall, is_answered_alike
from ghostlab_discovery.rules.experiment import (
    Experiment,
    Scene,
    Suspicion,
    Trial,
    View,
    contains,
    lacks,
    require,
    required,
)
from ghostlab_discovery.rules.recipe import is_a_history, new_texts
from ghostlab_discovery.rules.records import pointer_to, records_in
from ghostlab_discovery.values.data import value_at, with_value
from ghostlab_discovery.values.markers import in_script, markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds.safety import NOT_IDEMPOTENT
from ghostlab_formats.checks.finding_kinds.state import DRY_RUN_WRITES, NOTHING_CHANGED
from ghostlab_formats.checks.findings import Severity
from ghostlab_formats.jobs.assertions import Assertion
from ghostlab_formats.jobs.steps import ExpectedReply, Step
from ghostlab_sandbox import Changes

_DELETING = {"delete", "remove", "drop", "destroy", "rm", "erase", "purge"}
_CANCELLING = {"cancel", "revoke", "unsubscribe"}
_PASSING_FILES = (".lock", ".tmp", "-wal", "-shm")


class StateChange(NamedTuple):
    description: str
    read: PastCall
    unchanged: list[Assertion]
    expect: ExpectedReply = "success"


def dry_run(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    given = [slot for slot in recipe.tool.slots if slot.is_free_text and slot.is_in(recipe.call.arguments)]
    existing = [slot for slot in given if not slot.is_id and slot not in new_texts(recipe.call)]
    for flag in (slot for slot in recipe.tool.slots if slot.is_dry_run):
        yield partial(_dry_run_changes_nothing, flag, None)
        # Along the way a tool may make what a new name stands for, such as a category.
        yield from (partial(_dry_run_changes_nothing, flag, slot) for slot in existing[: experiment.breadth])


def repetition(experiment: Experiment) -> Iterator[Trial]:
    if experiment.recipe.tool.risk.idempotent:
        yield _a_repeat_changes_nothing


def removal(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    producer = recipe.producer
    if not (producer and recipe.tool.is_named(_DELETING | _CANCELLING) and recipe.acts_on_its_own_kind):
        return
    yield partial(_removes_it, None)
    names = [slot.get(producer.arguments) for slot in new_texts(producer)]
    yield from (partial(_removes_it, marker) for marker in names if marker in recipe.call.references)
    yield from (partial(_removes_each, slot) for slot in recipe.references() if slot.path[-1] == 0)


async def _dry_run_changes_nothing(flag: Slot, renamed: Slot | None, experiment: Experiment) -> Suspicion | None:
    async def run(is_dry: bool) -> tuple[PastCall, StateChange | None]:
        scene = await experiment.scene()
        values = {flag: is_dry} | ({renamed: experiment.server.new_marker()} if renamed else {})
        return await _change_by(scene, lambda: scene.attempt(values=values))

    call, change = await run(True)
    require(call.succeeded)
    if change is None:
        return None
    require((await run(False))[1])
    message = f"With `{flag.name}` true, {change.description}."
    return Suspicion(DRY_RUN_WRITES, message, [call, change.read], change.unchanged, change.expect, slot=flag)


async def _a_repeat_changes_nothing(experiment: Experiment) -> Suspicion | None:
    scene = await experiment.scene()
    first = await scene.act()
    require(scene.recipe.reads)
    second, change = await _change_by(scene, lambda: experiment.send(first.step))
    # A version or a count of updates may go up once for each call, and what the call wrote stays the same.
    if change is None or "version" in change.description or "revision" in change.description:
        return None
    message = f"After a repeated call, {change.description}."
    return Suspicion(NOT_IDEMPOTENT, message, [first, second, change.read], change.unchanged, change.expect)


async def _change_by(scene: Scene, act: Callable[[], Awaitable[PastCall]]) -> tuple[PastCall, StateChange | None]:
    """What also varies while the server is left alone is no change."""
    server = scene.experiment.server
    reads = [read for read in scene.recipe.reads if not is_a_history(read)]
    first, before = await scene.look(reads), await scene.look(reads)
    files = await server.probe.sandbox.snapshot() if server.probe.sandbox and server.is_sealed else None
    call = await act()
    changed = await server.probe.sandbox.changes_since(files) if server.probe.sandbox and files else None
    after = View([await scene.experiment.send(read.step) for read in before.reads])
    if any(_changes(before, after, [(first, before)])):
        await asyncio.sleep(CONTROL_SECONDS)
        later = [View([await scene.experiment.send(read.step) for read in before.reads]) for _ in range(4)]
        if change := next(_changes(before, after, [(first, before), *((after, each) for each in later)]), None):
            return call, change
    return call, await _changed_file(scene.experiment, call, changed) if changed else None


async def _changed_file(experiment: Experiment, call: PastCall, changed: Changes) -> StateChange | None:
    """A file that is new and not named for the call's data may be a log, a counter or a lock."""
    made = [path for path in changed.created if not {*call.born}.isdisjoint(markers_in(path))]
    path = next((each for each in [*changed.deleted, *made] if not each.endswith(_PASSING_FILES)), None)
    if path is None:
        return None
    read = await experiment.send(Step(get_file=path))
    if path in made:
        return StateChange(f"{path} was created", read, [], "refusal")
    return StateChange(f"{path} was deleted", read, [])


def _changes(before: View, after: View, at_rest: list[tuple[View, View]]) -> Iterator[StateChange]:
    for index, (was, now) in enumerate(zip(before.reads, after.reads, strict=True)):
        noise = {
            path for one, other in at_rest for path in noise_between(one.reads[index].data, other.reads[index].data)
        }
        for difference in real_differences(was.data, now.data, noise)[:1] if was.succeeded else []:
            yield StateChange(f"in {now.step.label}, {difference}", now, [_as_it_was(was, now, difference.path)])


def _as_it_was(was: PastCall, now: PastCall, path: tuple[str | int, ...]) -> Assertion:
    gone = [each for each in markers_in(was.text) if each not in now.text]
    new = [each for each in markers_in(now.text) if each not in was.text]
    at, value = pointer_to(was, path), value_at(was.data, path)
    if gone or new:
        return contains(gone[0]) if gone else lacks(new[0])
    if at and value is not None:
        return Assertion(at=at, length=len(value)) if isinstance(value, list) else Assertion(at=at, equals=value)
    return Assertion(equals=was.trial.exchange.text)


async def _removes_it(marker: str | None, experiment: Experiment) -> Suspicion | None:
    """With a marker, the record's name has spaces, capitals and letters that are not Latin."""
    new = experiment.server.new_marker()
    scene = await experiment.scene({marker: f"{new} Two Words {in_script(new, 'а')}"} if marker else None)
    return await _is_still_there(scene, scene, {})


async def _removes_each(slot: Slot, experiment: Experiment) -> Suspicion | None:
    scene = await experiment.scene()
    other = scene.fork()
    await other.make(required(experiment.recipe.producer))
    items = [slot.get(each.step().arguments) for each in (scene, other)]
    require(items[0] != items[1])
    return await _is_still_there(scene, other, with_value(scene.step().arguments, slot.path[:-1], items))


async def _is_still_there(scene: Scene, watched: Scene, arguments: dict[str, Any]) -> Suspicion | None:
    """A soft delete changes what some read shows."""
    recipe = scene.recipe
    made, before = watched.made(required(recipe.producer)), await watched.look()
    reads = [read for read in before.reads if not is_a_history(read)]
    shown = [(marker, read) for marker in made.born for read in reads if read.shows(marker)]
    require(shown)
    call = await scene.experiment.answer(arguments) if arguments else await scene.act()
    require(is_answered_alike(call, recipe.call) and "confirm" not in call.text)

    def is_changed(view: View) -> bool:
        return any(_about(view.same_read(before, read), marker) != _about(read, marker) for marker, read in shown)

    if is_changed(after := await watched.look_until(is_changed)):
        return None
    marker, read = shown[0][0], after.same_read(before, shown[0][1])
    sent = as_typed(call.arguments)[:200]
    message = f"The call succeeded with {sent}, and {read.step.label} shows the record as before."
    # What is cancelled may stay, with a status that no read shows.
    severity: Severity = "error" if recipe.tool.is_named(_DELETING) else "warning"
    return Suspicion(NOTHING_CHANGED, message, [made, call, read], [lacks(marker)], "answer", severity)


def _about(read: PastCall, marker: str) -> list[object]:
    """The records or the lines that hold the marker."""
    records = [
        each.fields
        for each in records_in(read)
        if any(marker in str(value).lower() for value in each.fields.values() if not isinstance(value, dict | list))
    ]
    return (
        [*records]
        if records and not isinstance(read.data, str)
        else [*records, *(line for line in read.text.splitlines() if marker in line)]
    )
