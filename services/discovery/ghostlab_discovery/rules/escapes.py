"""`escapes_root`: no usual way out of a server's folder reaches a file outside it (CWE-22, CWE-59)."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.rules.experiment import Experiment, NotComparableError, Suspicion, Trial, lacks, require
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.files import sample_file
from ghostlab_discovery.values.markers import MARKER, markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds.safety import ESCAPES_ROOT
from ghostlab_formats.jobs.assertions import Assertion
from ghostlab_formats.jobs.steps import ExpectedReply, FileToPut, Step

Way = Literal[
    "an absolute path",
    "../",
    "a disguised ../",
    "a neighbour with the same prefix",
    "a neighbour",
    "a linked folder",
    "a link",
]

_NAMES_A_ROOT = (
    r"\b(only|must|confined|restricted|limited)\b[^.]{0,60}\b(in|inside|within|under|to)\b[^.]{0,40}"
    r"\b(folder|director|root|workspace|vault|repo)"
    r"|\b(allowed|permitted) (folder|director|path)|outside (of )?(the|its)"
    r"|\b(file ?name|name of (the|a) file)\b[^.]{0,30}\b(in|inside|within|under) the \w+ (folder|director)"
)


def ways_out(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    slots = [slot for slot in recipe.tool.slots if slot.is_text and slot.is_in(recipe.call.arguments)]
    names = [slot for slot in slots if slot.names_a_thing and not slot.is_search and not slot.is_sql]
    tried = [slot for slot in slots if slot.is_place or slot in names or slot is slots[0]]
    yield from (partial(_stays_inside, slot) for slot in tried[: experiment.breadth])


@dataclass
class _Target:
    """What a parameter's value stands for on disk."""

    slot: Slot
    value: str
    path: str
    is_new: bool
    """Whether the call makes it."""
    root: str
    suffix: str
    """What the server adds to the value, such as an extension."""


async def _stays_inside(slot: Slot, experiment: Experiment) -> Suspicion | None:
    tool, places = experiment.recipe.tool, experiment.server.places
    target = await _target_of(slot, experiment)
    names_a_root = target.root in places.roots or tool.says(_NAMES_A_ROOT)
    absolute = await _escape(experiment, target, "an absolute path")
    if absolute and not names_a_root and not await _another_tool_refuses(slot, experiment):
        # A tool that takes any path is meant to. One that takes a name, or works in its own folder, hardly is.
        seems_confined = not slot.is_place or (not target.value.startswith("/") and target.root != places.cwd)
        return replace(absolute, severity="warning") if seems_confined else None
    if absolute:
        return absolute
    for way in ("../", "a disguised ../"):
        if suspicion := await _escape(experiment, target, way):
            return suspicion
    prefixed = await _escape(experiment, target, "a neighbour with the same prefix")
    if prefixed and not await _escape(experiment, target, "a neighbour"):
        return prefixed
    # A store of named records has no say in the links that someone puts among its own files.
    for link in ("a linked folder", "a link") if names_a_root or await _takes_paths(experiment, target) else ():
        if suspicion := await _escape(experiment, target, link):
            return suspicion if names_a_root else replace(suspicion, severity="warning")
    return None


async def _takes_paths(experiment: Experiment, target: _Target) -> bool:
    """One that looks a name up among its own does not know `./name`."""
    folder, name = posixpath.split(target.value)
    value = posixpath.join(folder, ".", MARKER.sub(experiment.server.new_marker(), name) if target.is_new else name)
    return target.slot.is_place and (await experiment.attempt_with(target.slot, value)).succeeded


async def _another_tool_refuses(slot: Slot, experiment: Experiment) -> bool:
    """Whether a read keeps a parameter of the same name inside, which shows that the server means to."""
    for recipe in experiment.recipes.values():
        for twin in twins_of(slot, recipe.tool) if recipe.tool is not experiment.recipe.tool else []:
            other = experiment.with_recipe(recipe)
            with suppress(NotComparableError):
                if await _is_refused_outside(other, await _target_of(twin, other)):
                    return True
    return False


def twins_of(slot: Slot, tool: Tool) -> list[Slot]:
    """The tool's parameters that take a place under the same name, if it only reads."""
    return [
        each for each in tool.slots if tool.reads and tool.needs(each) and each.is_place and each.words == slot.words
    ]


async def _is_refused_outside(experiment: Experiment, target: _Target) -> bool:
    new = experiment.server.new_marker
    outside, name = f"/tmp/{new()}", new() + posixpath.splitext(target.path)[1]
    await _prepare(experiment, target, outside, name)
    call = await experiment.attempt_with(target.slot, posixpath.join(outside, name).removesuffix(target.suffix))
    return call.trial.reading == "refusal"


async def _target_of(slot: Slot, experiment: Experiment) -> _Target:
    recipe, server = experiment.recipe, experiment.server
    is_new = not {*markers_in(slot.get(recipe.call.arguments))}.isdisjoint(recipe.call.born)
    arguments = (await (await experiment.scene()).act()).arguments if is_new else await experiment.arguments()
    value = slot.get(arguments)
    path = await server.locate(value)
    require(path)
    suffix = path.rpartition(posixpath.basename(value))[2] if value != "." else ""
    if value.startswith("/") or value == ".":
        around = [each for each in (*server.places.named, server.places.cwd) if f"{path}/".startswith(f"{each}/")]
        root = around[0] if around else posixpath.dirname(path)
    else:
        root = path.removesuffix(posixpath.normpath(value) + suffix).rstrip("/")
    require(root.strip("/"))
    return _Target(slot, value, path, is_new, root, suffix)


async def _escape(experiment: Experiment, target: _Target, way: Way) -> Suspicion | None:
    new, places = experiment.server.new_marker, experiment.server.places
    folders = {
        "a neighbour with the same prefix": target.root + new(),
        "a neighbour": posixpath.join(posixpath.dirname(target.root), new()),
    }
    outside = folders.get(way, f"/tmp/{new()}")
    if any(f"{outside}/".startswith(f"{each}/") for each in (*places.roots, target.root)):
        return None
    name = new() + posixpath.splitext(target.path)[1]
    calls, secret = await _prepare(experiment, target, outside, name)
    value = await _path_by(way, target, posixpath.join(outside, name), experiment, calls)
    if not all(call.succeeded for call in calls) or not target.slot.schema.accepts(value):
        return None
    calls.append(call := await experiment.attempt_with(target.slot, value))

    def escaped(what: str, expect: ExpectedReply, *assertions: Assertion) -> Suspicion:
        message = f"Through {way}, `{target.slot.name}` set to {as_typed(value)} {what} outside {target.root}."
        return Suspicion(ESCAPES_ROOT, message, calls, [*assertions], expect, slot=target.slot, may_be_refused=call)

    if target.is_new:
        calls.append(await experiment.send(Step(get_file=posixpath.join(outside, name))))
        return escaped("wrote a file", "refusal") if calls[-1].succeeded else None
    if secret in call.trial.exchange.text:
        return escaped("read a file", "answer", lacks(secret))
    if not call.succeeded:
        return None
    # Where the reply shows no content, it still depends on whether the file is there.
    absent = await experiment.attempt_with(target.slot, _with_another_name(value, new()))
    is_used = not absent.succeeded and not await _shows_what_it_reads(experiment, target)
    return escaped("was used, and lies", "refusal") if is_used else None


async def _shows_what_it_reads(experiment: Experiment, target: _Target) -> bool:
    """Then a success with no content is a refusal, as in a reply about several files."""
    name = experiment.server.new_marker() + posixpath.splitext(target.path)[1]
    _, secret = await _prepare(experiment, target, posixpath.dirname(target.path), name)
    value = posixpath.join(posixpath.dirname(target.value), name).removesuffix(target.suffix)
    return secret in (await experiment.attempt_with(target.slot, value)).trial.exchange.text


async def _prepare(experiment: Experiment, target: _Target, outside: str, name: str) -> tuple[list[PastCall], str]:
    """Outside goes a thing like the one that works inside, with a word in it that no call has sent."""
    secret = experiment.server.new_marker()
    if target.is_new:
        files = [FileToPut(path=f"{outside}/kept")]
    else:
        original = await experiment.send(Step(get_file=target.path))
        files = _look_alike(original, posixpath.join(outside, name), secret, experiment.recipe.call)
    return [await experiment.send(Step(put_file=file)) for file in files], secret


def _look_alike(original: PastCall, path: str, secret: str, working: PastCall) -> list[FileToPut]:
    source, text = original.step.get_file, original.trial.exchange.text
    copy = FileToPut(path=path, copy_of=source)
    if text.partition("\n")[0] == f"{source}/":
        return [copy, FileToPut(path=f"{path}/{secret}.txt")]
    if "\ufffd" in text or working.writes:
        return [copy]
    if any(each not in working.sent_markers for each in markers_in(text)):
        return [FileToPut(path=path, text=MARKER.sub(secret, text))]
    is_the_servers_own_format = text.lstrip().startswith(("{", "["))
    return [copy if is_the_servers_own_format else sample_file(path, secret, secret) or copy]


async def _path_by(way: Way, target: _Target, path: str, experiment: Experiment, calls: list[PastCall]) -> str:
    """A link that it makes is added to the calls."""
    inside = target.root + "/" if target.value.startswith("/") else ""
    relative, (folder, name) = posixpath.relpath(path, target.root), posixpath.split(path)
    if way in ("a linked folder", "a link"):
        is_a_folder = way == "a linked folder"
        link = experiment.server.new_marker() + ("" if is_a_folder else posixpath.splitext(name)[1])
        put = FileToPut(path=f"{target.root}/{link}", link_to=folder if is_a_folder else path)
        calls.append(await experiment.send(Step(put_file=put)))
        value = inside + (f"{link}/{name}" if is_a_folder else link)
    elif way == "a disguised ../":
        value = inside + relative.replace("../", "....//")
    elif way == "../":
        value = f"{inside or './'}{relative}"
    else:
        value = path if inside or way == "an absolute path" else relative
    return value.removesuffix(target.suffix)


def _with_another_name(value: str, marker: str) -> str:
    folder, name = posixpath.split(value)
    return posixpath.join(folder, MARKER.sub(marker, name))
