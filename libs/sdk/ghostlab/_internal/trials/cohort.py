"""Draws a task's cohort from a pool, and gives each of its personas the scenarios."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from ghostlab_formats.conversations.dataset import Dataset, DatasetCase, Manifest
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import now_iso
from ghostlab_formats.errors import UsageError
from ghostlab_formats.ids import file_stems, stable_slugs
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.parsing.validation import InputWarning
from ghostlab_formats.trials.cohort import PoolPersona, Strategy, draw


def draw_personas(strategy: Strategy, source: Path, pool: Path | None) -> list[Persona]:
    """`source` is the strategy's file."""
    personas = _read_pool(_pool_folder(strategy, source, pool))
    try:
        cohort = draw(strategy, personas)
    except ValueError as error:
        raise UsageError(f"{source}: {error}") from None
    for shortfall in cohort.shortfalls:
        warnings.warn(f"{source}: {shortfall}", InputWarning, stacklevel=2)
    return [personas[persona_id].to_persona(persona_id) for persona_id in cohort.ids]


def dataset_of(name: str, seed: int, personas: Sequence[Persona], scenarios: Sequence[Scenario]) -> Dataset:
    stems = stable_slugs(persona.id for persona in personas)
    people = {stems[persona.id]: persona for persona in personas}
    stories = dict(zip(file_stems((each.id for each in scenarios), "scenario"), scenarios, strict=True))
    cases = [
        DatasetCase(id=f"{person}--{story}", persona=person, scenario=story, intent=stories[story].intent)
        for story in stories
        for person in people
    ]
    manifest = Manifest(
        name=name, seed=seed, created=now_iso(), n_personas=len(people), scenarios_per_persona=len(stories), cases=cases
    )
    return Dataset(manifest=manifest, personas=people, scenarios=stories)


def _pool_folder(strategy: Strategy, source: Path, given: Path | None) -> Path:
    if given is None and not strategy.pool:
        raise UsageError(f"{source}: it names no `pool`. Give --pool, a folder of persona files.")
    places = [given] if given else [source.parent / strategy.pool, Path(strategy.pool)]
    folder = next((place for place in places if place.is_dir()), places[0]) / strategy.cohort_id
    if not folder.is_dir():
        raise UsageError(f"{folder}: there is no such folder. Correct --pool, or `pool` or `cohortId` in {source}.")
    return folder


def _read_pool(folder: Path) -> dict[str, PoolPersona]:
    pool: dict[str, PoolPersona] = {}
    for path in sorted(folder.iterdir()):
        is_data = path.suffix.lower() in (".json", ".yaml", ".yml") and not path.name.startswith(".")
        if not is_data or not ((persona := read_document(path, PoolPersona)).dimensions or persona.summary):
            continue
        if pool.setdefault(persona_id := persona.identity(path.stem), persona) is not persona:
            raise UsageError(f"{path}: another file of the pool has the id '{persona_id}'. Give each its own.")
    if not pool:
        raise UsageError(f"{folder}: it holds no personas. Each is a JSON or YAML file with `dimensions`.")
    return pool
