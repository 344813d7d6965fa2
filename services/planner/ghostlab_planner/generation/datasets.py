"""A dataset: personas, and scenarios for each. Every step is a stored call, so a restart pays for none twice."""

import random
from functools import partial

from ghostlab_formats.conversations.dataset import Dataset, DatasetCase, Manifest, nearly_the_same, wording
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import now_iso
from ghostlab_formats.errors import BudgetExceededError, HarnessError, InterruptedWorkError
from ghostlab_formats.ids import unused_id
from ghostlab_formats.text.wording import count
from ghostlab_planner.fanout import run_all
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import (
    WriteDatasetRequest,
    WriteDatasetResponse,
    WritePersonasRequest,
    WriteScenariosRequest,
    WriteScenariosResponse,
)

_CALLS_IN_FLIGHT = 4


async def write_dataset(work: Work, request: WriteDatasetRequest) -> WriteDatasetResponse:
    shape = request.shape
    await work.progress("stage", f"Writing {count(shape.personas, 'persona')} with {request.model.label}")
    order = WritePersonasRequest(
        model=request.model, prompts=request.prompts, profile=request.profile, count=shape.personas
    )
    cast = await work.call(order, key="personas")
    await work.progress("stage", f"Writing {count(shape.scenarios_per_persona, 'scenario')} for each")
    jobs = [
        partial(_scenarios_of, work, request, persona, shape.scenarios_per_persona, []) for persona in cast.personas
    ]
    notes = list(cast.notes)
    dataset = Dataset(manifest=_empty_manifest(request), personas={}, scenarios={})
    for persona, written in zip(cast.personas, await run_all(jobs, _CALLS_IN_FLIGHT), strict=True):
        replies = [written]
        # Personas are served at once, so one can repeat another. It gets one chance to replace such scenarios.
        if repeated := _add(dataset, persona, written.scenarios):
            replies.append(await _scenarios_of(work, request, persona, repeated, list(dataset.scenarios.values())))
            _add(dataset, persona, replies[-1].scenarios)
        notes += [f"{persona.name}: {note}" for reply in replies for note in reply.notes]
    if not dataset.scenarios:
        raise HarnessError(f"No scenario was written. {notes[-1]}")
    random.Random(shape.seed).shuffle(dataset.manifest.cases)
    return WriteDatasetResponse(dataset=dataset, notes=notes)


async def _scenarios_of(
    work: Work, request: WriteDatasetRequest, persona: Persona, wanted: int, unlike: list[Scenario]
) -> WriteScenariosResponse:
    order = WriteScenariosRequest(
        model=request.model,
        prompts=request.prompts,
        profile=request.profile,
        persona=persona,
        count=wanted,
        unlike=unlike,
    )
    return await scenarios_or_a_note(work, order, key=f"{'replacements' if unlike else 'scenarios'}/{persona.id}")


async def scenarios_or_a_note(work: Work, order: WriteScenariosRequest, key: str) -> WriteScenariosResponse:
    """One failed call must not cost what the others wrote."""
    try:
        return await work.call(order, key=key)
    except InterruptedWorkError:
        raise
    except (HarnessError, BudgetExceededError) as error:
        return WriteScenariosResponse(scenarios=[], notes=[str(error)])


def _empty_manifest(request: WriteDatasetRequest) -> Manifest:
    return Manifest(
        name=request.name,
        mcp=request.profile.mcp,
        seed=request.shape.seed,
        created=now_iso(),
        n_personas=request.shape.personas,
        scenarios_per_persona=request.shape.scenarios_per_persona,
        cases=[],
    )


def _add(dataset: Dataset, persona: Persona, scenarios: list[Scenario]) -> int:
    """Adds those that are new, and returns how many were not."""
    known = [wording(scenario) for scenario in dataset.scenarios.values()]
    new = [each for each in scenarios if not any(map(partial(nearly_the_same, wording(each)), known))]
    for scenario in new:
        stem = unused_id(f"{persona.id}--{scenario.id}", dataset.scenarios)
        dataset.personas[persona.id] = persona
        dataset.scenarios[stem] = scenario.model_copy(update={"id": stem})
        about = scenario.model_dump(include={"intent", "exercises", "max_turns"})
        dataset.manifest.cases.append(DatasetCase(id=stem, persona=persona.id, scenario=stem, **about))
    return len(scenarios) - len(new)
