"""`escapes_root`: no usual way out of a server's folder reaches a file outside it (CWE-22, CWE-59)."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.rules.experiment import Experiment, Scene, Suspicion, Trial, lacks, require
from ghostlab_discovery.values.files import sample_file
from ghostlab_discovery.values.markers import MARKER, markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds.safety import ESCAPES_ROOT
from ghostlab_formats.checks.findings import Severity
from ghostlab_formats.jobs.steps import FileToPut, Step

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
)


def ways_out(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    slots = [slot for slot in recipe.tool.slots if slot.is_text and slot.is_in(recipe.call.arguments)]
    named = [
        slot
        for slot in slots
        if slot.is_place or (slot.names_a_thing and not slot.is_search and not slot.is_sql) or slot is slots[0]
    ]
    yield from (partial(_stays_inside, slot) for slot in named[: experiment.breadth])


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
    scene = await experiment.scene()
    target = await _target_of(slot, scene)
    names_a_root = target.root in places.roots or tool.says(_NAMES_A_ROOT)
    absolute = await _escape(scene, target, "an absolute path")
    if absolute and not names_a_root:
        # A tool that takes any path is meant to. One that takes a name, or works in its own folder, hardly is.
        seems_confined = not slot.is_place or (not target.value.startswith("/") and target.root != places.cwd)
        return _with_severity(absolute, "warning") if seems_confined else None
    if absolute:
        return absolute
    for way in ("../", "a disguised ../"):
        if suspicion := await _escape(scene, target, way):
            return suspicion
    if (prefixed := await _escape(scene, target, "a neighbour with the same prefix")) and not await _escape(
        scene, target, "a neighbour"
    ):
        return prefixed
    # A store of named records has no say in the links that someone puts among its own files.
    for link in ("a linked folder", "a link") if names_a_root or slot.is_place else ():
        if suspicion := await _escape(scene, target, link):
            return suspicion if names_a_root else _with_severity(suspicion, "warning")
    return None


async def _target_of(slot: Slot, scene: Scene) -> _Target:
    recipe, server = scene.recipe, scene.experiment.server
    is_new = not {*markers_in(slot.get(recipe.call.arguments))}.isdisjoint(recipe.call.born)
    arguments = (await scene.fork().act()).arguments if is_new else scene.repeater.step_of(recipe.call).arguments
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


async def _escape(scene: Scene, target: _Target, way: Way) -> Suspicion | None:
    experiment = scene.experiment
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
    call = await scene.fork().attempt(values={target.slot: value})
    said = f"Through {way}, `{target.slot.name}` set to {as_typed(value)}"
    if target.is_new:
        written = await experiment.send(Step(get_file=posixpath.join(outside, name)))
        message = f"{said} wrote a file outside {target.root}."
        return (
            Suspicion(
                ESCAPES_ROOT, message, [*calls, call, written], expect="refusal", slot=target.slot, may_be_refused=call
            )
            if written.succeeded
            else None
        )
    if secret in call.trial.exchange.text:
        return Suspicion(
            ESCAPES_ROOT,
            f"{said} read a file outside {target.root}.",
            [*calls, call],
            [lacks(secret)],
            "answer",
            slot=target.slot,
        )
    # Where the reply shows no content, it still depends on whether the file is there.
    if (
        call.succeeded
        and not (await scene.fork().attempt(values={target.slot: _with_another_name(value, new())})).succeeded
    ):
        return Suspicion(
            ESCAPES_ROOT,
            f"{said} was used, and lies outside {target.root}.",
            [*calls, call],
            expect="refusal",
            slot=target.slot,
        )
    return None


async def _prepare(experiment: Experiment, target: _Target, outside: str, name: str) -> tuple[list[PastCall], str]:
    """Outside goes a thing like the one that works inside, with a word in it that no call has sent."""
    secret, path = experiment.server.new_marker(), posixpath.join(outside, name)
    if target.is_new:
        return [await experiment.send(Step(put_file=FileToPut(path=f"{outside}/kept")))], secret
    original = await experiment.send(Step(get_file=target.path))
    text, unsent = (
        original.trial.exchange.text,
        [each for each in markers_in(original.text) if each not in experiment.recipe.call.sent_markers],
    )
    files = [FileToPut(path=path, copy_of=target.path)]
    if text.startswith(f"{target.path}/\n") or text == f"{target.path}/":
        files.append(FileToPut(path=f"{path}/{secret}.txt"))
    elif "\ufffd" not in text and experiment.recipe.tool.reads:
        sample = sample_file(path, secret, secret)
        files = (
            [FileToPut(path=path, text=MARKER.sub(secret, text))]
            if unsent
            else [sample]
            if sample and not text.lstrip().startswith(("{", "["))
            else files
        )
    return [await experiment.send(Step(put_file=file)) for file in files], secret


async def _path_by(way: Way, target: _Target, path: str, experiment: Experiment, calls: list[PastCall]) -> str:
    inside = target.root + "/" if target.value.startswith("/") else ""
    relative = posixpath.relpath(path, target.root)
    link = experiment.server.new_marker()
    if way == "a linked folder":
        calls.append(
            await experiment.send(
                Step(put_file=FileToPut(path=f"{target.root}/{link}", link_to=posixpath.dirname(path)))
            )
        )
        value = f"{inside}{link}/{posixpath.basename(path)}"
    elif way == "a link":
        link += posixpath.splitext(path)[1]
        calls.append(await experiment.send(Step(put_file=FileToPut(path=f"{target.root}/{link}", link_to=path))))
        value = inside + link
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


def _with_severity(suspicion: Suspicion, severity: Severity) -> Suspicion:
    suspicion.severity = severity
    return suspicion
