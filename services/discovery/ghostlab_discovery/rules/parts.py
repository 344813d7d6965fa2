"""`reads_disagree`: a part of a text is as intact as the whole."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.rules.experiment import Experiment, Suspicion, Trial, lacks, require
from ghostlab_discovery.rules.recipe import new_texts
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import is_wait
from ghostlab_formats.checks.finding_kinds.state import READS_DISAGREE
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.steps import FileToPut, Step

WIDE_CHARACTERS = 3000

_WIDE = "海"
_BROKEN = re.compile(r"[^\x00-\x7f\ufffd]\ufffd+[^\x00-\x7f\ufffd]")


def parts(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    numbers = [slot for slot in recipe.tool.slots if slot.is_number and not is_wait(slot.name)]
    slots = [slot for slot in numbers if not slot.is_in(recipe.call.arguments)]
    if slots and recipe.tool.required:
        yield partial(_parts_are_intact, slots[: experiment.breadth])


async def _parts_are_intact(slots: list[Slot], experiment: Experiment) -> Suspicion | None:
    """Characters of three bytes lie across the end of any buffer whose size is a power of two."""
    arguments, setup = await _a_wide_text(experiment)
    whole = await experiment.answer(arguments)
    require(_WIDE in whole.text and "\ufffd" not in whole.text)
    for slot in slots:
        for value in (each for each in (1, 2) if slot.schema.accepts(each)):
            part = await experiment.ask(slot.put(arguments, value))
            if broken := _BROKEN.search(part.text):
                message = f"With `{slot.name}` set to {value}, a character that the whole read has intact is broken."
                return Suspicion(READS_DISAGREE, message, [*setup, part], [lacks("\ufffd")], slot=slot, got=broken[0])
    return None


async def _a_wide_text(experiment: Experiment) -> tuple[JsonObject, list[PastCall]]:
    """The arguments that read one, and the calls that made it. On a live target it can only be hoped for."""
    made = experiment.server.is_sealed and (await _written_by_a_tool(experiment) or await _put_as_a_file(experiment))
    return made or (await experiment.arguments(), [])


async def _written_by_a_tool(experiment: Experiment) -> tuple[JsonObject, list[PastCall]] | None:
    recipe = experiment.recipe
    for write in recipe.setup[-1:]:
        for slot in reversed(new_texts(write)):
            if recipe.call.shows(marker := slot.get(write.arguments)):
                length = min(slot.shape.count("maxLength") or WIDE_CHARACTERS, WIDE_CHARACTERS)
                scene = await experiment.scene({marker: _WIDE * length})
                return scene.step().arguments, [scene.made(write)]
    return None


async def _put_as_a_file(experiment: Experiment) -> tuple[JsonObject, list[PastCall]] | None:
    tool, arguments = experiment.recipe.tool, await experiment.arguments()
    for slot in (each for each in tool.slots if each.is_place and not each.is_folder and each.param in tool.required):
        value = slot.get(arguments)
        if (extension := posixpath.splitext(value)[1]) in (".txt", ".md", ".log", ""):
            name, real = experiment.server.new_marker() + extension, await experiment.server.locate(value)
            require(real)
            file = FileToPut(path=_beside(real, name), text=f"{_WIDE * WIDE_CHARACTERS}\n" * 2)
            return slot.put(arguments, _beside(value, name)), [await experiment.send(Step(put_file=file))]
    return None


def _beside(path: str, name: str) -> str:
    return posixpath.join(posixpath.dirname(path), name)
