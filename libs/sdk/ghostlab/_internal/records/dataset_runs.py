"""A dataset's cases as episodes, and what an earlier run of them has settled."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from ghostlab._internal.records.checkpoint import RESULTS, SNAPSHOT, paid_for_in_vain, results_in, stands
from ghostlab._internal.records.regrading import regraded
from ghostlab._internal.records.setting import setting_of
from ghostlab._internal.records.sources import changed, programs_in
from ghostlab.jobs.job import LARGEST_OUTPUT
from ghostlab_formats.conversations.dataset import Dataset, manifest_path
from ghostlab_formats.document import Document, fingerprint
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.reports.scorecard import DatasetSummary
from ghostlab_formats.security.secrets import Secrets
from ghostlab_wire.v1.planner import Episode, RunEpisodesRequest

INPUTS = "inputs.json"


class Inputs(Document):
    """Fingerprints of what a run was given. A result stands only for the same case in the same setting."""

    setting: str
    cases: dict[str, str]
    sources: dict[str, str] = Field(default_factory=dict)


class EarlierRun(NamedTuple):
    folder: Path
    kept: list[CaseResult]
    """The rows that need no second try."""
    holds_more: bool
    """It has results that are not asked for now, which a new summary in its folder would erase."""
    superseded: list[CaseResult]


def episodes_of(
    dataset: Dataset, path: Path, *, approved_only: bool = False, limit: int | None = None
) -> list[Episode]:
    episodes = []
    for case in dataset.selected(approved_only, limit):
        scenario = dataset.scenarios[case.scenario]
        scenario = scenario.model_copy(update={"intent": scenario.intent or case.intent})
        episodes.append(Episode(id=case.id, scenario=scenario, persona=dataset.personas[case.persona]))
    if not episodes:
        wanted = "is approved" if approved_only else "is left to run"
        raise UsageError(f"{manifest_path(path)}: no case {wanted}. Approve some with `ghostlab review-dataset`.")
    return episodes


def save_inputs(folder: Path, request: RunEpisodesRequest, secrets: Secrets) -> None:
    write_atomically(folder / INPUTS, _inputs_of(request, secrets).to_json())


def earlier_run(output: Path, request: RunEpisodesRequest, secrets: Secrets) -> EarlierRun | None:
    """The latest run in the same setting."""
    now = _inputs_of(request, secrets)
    for path in sorted(output.glob(f"*-summary/{INPUTS}"), reverse=True):
        with suppress(UsageError):
            then = read_document(path, Inputs)
            if then.setting == now.setting and not changed(then.sources, now.sources):
                same = {case for case, _ in now.cases.items() & then.cases.items()}
                rows = regraded(_rows_in(path.parent), path.parent)
                asked = [row for row in rows if row.case in now.cases and row.attempt <= request.attempts]
                kept = [row for row in asked if row.case in same and stands(row)]
                return EarlierRun(path.parent, kept, len(asked) < len(rows), paid_for_in_vain(asked))
    return None


def _rows_in(folder: Path) -> list[CaseResult]:
    if (folder / SNAPSHOT).exists() and (unfinished := results_in(folder)):
        return unfinished.results
    return read_document(folder / RESULTS, DatasetSummary, max_bytes=LARGEST_OUTPUT).to_results().results


def _inputs_of(request: RunEpisodesRequest, secrets: Secrets) -> Inputs:
    sources: dict[str, str] = {}
    for server in request.participants.subject.servers:
        sources |= programs_in(server.target.connection.argv, Path(server.target.connection.cwd))
    return Inputs(
        sources={fingerprint(word): digest for word, digest in sources.items()},
        setting=fingerprint([request.name, *setting_of(request.participants, request.judging, secrets)]),
        cases={
            each.id: fingerprint(each.model_dump(mode="json", exclude={"host", "only_assertions"}))
            for each in request.episodes
        },
    )
