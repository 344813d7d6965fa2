"""A dataset: a folder with `dataset.json`, `personas/` and `scenarios/`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario, Text
from ghostlab_formats.document import Document
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.plan import chosen_ids
from ghostlab_formats.parsing.reader import read_document

MANIFEST_FILE = "dataset.json"
MOST_GENERATED = 50
"""Personas, or scenarios for one persona, that a model is asked for at once."""
_SUFFIXES = (".json", ".yaml", ".yml")
_NEARLY_THE_SAME = 0.8
# Chinese and Japanese are written with no spaces, so each character counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+")

DatasetStatus = Literal["pending", "approved", "rejected", "needs-edit"]


class DatasetCase(Document):
    id: Text
    persona: Text = Field(description="The stem of a file in `personas/`.")
    scenario: Text = Field(description="The stem of a file in `scenarios/`.")
    intent: str = ""
    exercises: list[str] = Field(default_factory=list)
    max_turns: int | None = Field(default=None, description="A copy. The scenario's own value is the one used.")
    status: DatasetStatus = "pending"

    @field_validator("status", mode="before")
    @classmethod
    def _blank_is_pending(cls, status: object) -> object:
        return status or "pending"


class Manifest(Document):
    name: str = ""
    mcp: str = ""
    seed: int | None = None
    created: str = ""
    n_personas: int = 0
    scenarios_per_persona: int = 0
    cases: list[DatasetCase]

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        for case_id, count in Counter(case.id for case in self.cases).most_common(1):
            if count > 1:
                raise ValueError(f"{count} cases have the id '{case_id}'. Give each its own")
        return self


class Dataset(Document):
    """A manifest with the files that it names, each under its stem."""

    manifest: Manifest
    personas: dict[str, Persona]
    scenarios: dict[str, Scenario]

    def selected(self, approved_only: bool = False, limit: int | None = None) -> list[DatasetCase]:
        """The cases to run, in order. A rejected case never runs."""
        cases = [case for case in self.manifest.cases if case.status != "rejected"]
        return [case for case in cases if case.status == "approved" or not approved_only][:limit]

    def curate(self, status: DatasetStatus, ids: Sequence[str]) -> None:
        """Gives the status to these cases, or with no ids to all."""
        cases = {case.id: case for case in self.manifest.cases}
        for case_id in chosen_ids(ids, list(cases), "the dataset"):
            cases[case_id].status = status

    def files(self) -> dict[str, str]:
        """The folder's content. The manifest is last, so that it never names a file that is not written yet."""
        return {
            **{persona_file(stem): persona.to_json() for stem, persona in self.personas.items()},
            **{scenario_file(stem): scenario.to_json() for stem, scenario in self.scenarios.items()},
            MANIFEST_FILE: self.manifest.to_json(),
        }


def persona_file(stem: str) -> str:
    return f"personas/{stem}.json"


def scenario_file(stem: str) -> str:
    return f"scenarios/{stem}.json"


def probe_file(case_id: str) -> str:
    return f"probes/{case_id}.json"


def manifest_path(path: Path) -> Path:
    """Users name a dataset by its folder or by its manifest."""
    return path if path.is_file() else _json_or_yaml(path / MANIFEST_FILE)


def persona_stems(folder: Path) -> set[str]:
    return {path.stem for path in folder.glob("personas/*") if path.suffix in _SUFFIXES}


def _json_or_yaml(path: Path) -> Path:
    return next((each for each in map(path.with_suffix, _SUFFIXES) if each.is_file()), path)


def read_dataset(path: Path) -> Dataset:
    source = manifest_path(path)
    manifest = read_document(source, Manifest)
    folder = source.parent
    manifest.name = manifest.name or folder.resolve().name

    def find(case: DatasetCase, name: str) -> Path:
        if not (file := _json_or_yaml(folder / name)).is_file():
            raise UsageError(f"{source}: the case '{case.id}' needs {name}, which is not there. Add it.")
        return file

    personas = {case.persona: find(case, persona_file(case.persona)) for case in manifest.cases}
    scenarios = {case.scenario: find(case, scenario_file(case.scenario)) for case in manifest.cases}
    return Dataset(
        manifest=manifest,
        personas={stem: read_document(file, Persona) for stem, file in personas.items()},
        scenarios={stem: read_document(file, Scenario) for stem, file in scenarios.items()},
    )


def wording(scenario: Scenario) -> frozenset[str]:
    return words_in(f"{scenario.goal} {scenario.opening_message}")


def words_in(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))


def nearly_the_same(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether two texts' wordings make them duplicates."""
    shared = len(one & other)
    return shared > 0 and shared / (len(one) + len(other) - shared) >= _NEARLY_THE_SAME
