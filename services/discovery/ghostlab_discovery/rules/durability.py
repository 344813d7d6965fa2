"""`concurrent_write_lost` and `lost_on_restart`: a write that was acknowledged stays."""

import asyncio
import re
from collections.abc import Iterator

from ghostlab_discovery.history import PastCall, is_answered_alike
from ghostlab_discovery.rules.experiment import Experiment, Suspicion, Trial, contains, require
from ghostlab_formats.checks.finding_kinds.state import CONCURRENT_WRITE_LOST, LOST_ON_RESTART
from ghostlab_formats.jobs.steps import Step

AT_ONCE = 4
TRIES = 3

_PROMISES_TO_KEEP = (
    r"persist|permanent|durabl|(across|between|future) (sessions|restarts|conversations|runs)"
    r"|(surviv\w+|after|across|over) (a )?(server )?restart|(saved|stored|written|kept) (to|on) disk"
)
_DENIES_IT = (
    r"\b(not|never|non|no|without)\b[^.]{0,20}(persist|disk|surviv)|n't (persist|surviv)"
    r"|(?<!not )(?<!never )(lost|cleared|gone)\b[^.]{0,30}restart|in[- ]memory|temporar|ephemeral"
)


def writes_at_once(experiment: Experiment) -> Iterator[Trial]:
    recipe = experiment.recipe
    if experiment.server.is_sealed and any(read.shows(marker) for read in recipe.reads for marker in recipe.call.born):
        yield _keeps_writes_sent_at_once


def restart(experiment: Experiment) -> Iterator[Trial]:
    recipe, server = experiment.recipe, experiment.server
    said = [
        recipe.tool.description,
        server.inventory.instructions or "",
        *(read.tool.description for read in recipe.reads if read.tool),
    ]
    promised = [text for text in said if re.search(_PROMISES_TO_KEEP, text, re.IGNORECASE)]
    is_denied = any(re.search(_DENIES_IT, text, re.IGNORECASE) for text in (*promised, said[0]))
    if server.is_sealed and promised and not is_denied and recipe.shown_texts:
        yield _keeps_it_over_a_restart


async def _keeps_writes_sent_at_once(experiment: Experiment) -> Suspicion | None:
    losses: list[Suspicion] = []
    for number in range(TRIES):
        losses += filter(None, [await _loss(experiment, together=True)])
        if len(losses) == 2 or number - len(losses) == 0:
            break
    if len(losses) < 2:
        return None
    require(await _loss(experiment, together=False) is None)
    return losses[-1]


async def _loss(experiment: Experiment, *, together: bool) -> Suspicion | None:
    recipe, scene = experiment.recipe, await experiment.scene()
    marker = next(each for each in recipe.call.born if any(read.shows(each) for read in recipe.reads))
    forks = [scene.fork() for _ in range(AT_ONCE)]
    for fork in forks:
        fork.repeater.renew(recipe.call)
    steps = [fork.step().model_copy(update={"together": together}) for fork in forks]
    sends = [fork.repeater.send(recipe.call, step) for fork, step in zip(forks, steps, strict=True)]
    writes: list[PastCall] = list(await asyncio.gather(*sends)) if together else [await each for each in sends]
    acknowledged = [fork for fork, write in zip(forks, writes, strict=True) if is_answered_alike(write, recipe.call)]
    require(len(acknowledged) > 1)
    reads = [read for read in recipe.reads if read.shows(marker)]
    # A tool that keeps only its last value would make each try wait in vain.
    is_worth_waiting = together and (recipe.tool.creates or not recipe.references())
    for fork in acknowledged:
        text = fork.text(marker)
        view = await (fork.look_for(text, reads) if is_worth_waiting else fork.look(reads))
        if not view.showing(text):
            read = view.reads[0]
            message = f"Of {len(acknowledged)} writes that were sent at once and acknowledged, {text} is missing."
            due = acknowledged if scene.repeater.step_of(reads[0]) == read.step else [fork]
            assertions = [contains(each.text(marker)) for each in due]
            return Suspicion(CONCURRENT_WRITE_LOST, message, [*writes, read], assertions)
    return None


async def _keeps_it_over_a_restart(experiment: Experiment) -> Suspicion | None:
    scene = await experiment.scene()
    write, before = await scene.act(), await scene.look()
    marker = next((each for each in write.born if before.showing(each)), "")
    require(marker)
    restarted, after = await experiment.send(Step(restart=True)), await scene.look_for(marker)
    if after.showing(marker):
        return None
    read = after.same_read(before, before.showing(marker) or before.reads[0])
    message = f"The description promises to keep what is written, and {marker} is gone after a clean restart."
    return Suspicion(LOST_ON_RESTART, message, [write, restarted, read], [contains(marker)])
