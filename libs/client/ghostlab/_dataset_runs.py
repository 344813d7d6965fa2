"""A dataset's cases as episodes, and what an earlier run of them has settled."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ghostlab._files import write_atomically
from ghostlab._jobs.checkpoint import RESULTS, SNAPSHOT, results_in, stands
from ghostlab._jobs.job import LARGEST_OUTPUT
from ghostlab_formats.dataset import Dataset, manifest_path
from ghostlab_formats.document import Document, fingerprint
from ghostlab_formats.errors import UsageError
from ghostlab_formats.reader import read_document
from ghostlab_formats.requests.conversation import Actor
from ghostlab_formats.requests.scenarios import Episode, RunEpisodes
from ghostlab_formats.results import CaseResult
from ghostlab_formats.scorecard import DatasetSummary
from ghostlab_formats.target import Connection

INPUTS = "inputs.json"


class Inputs(Document):
    """Fingerprints of what a run was given. A result stands only for the same case in the same setting."""

    setting: str
    cases: dict[str, str]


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


def save_inputs(folder: Path, request: RunEpisodes) -> None:
    write_atomically(folder / INPUTS, _inputs_of(request).to_json())


def earlier_run(output: Path, request: RunEpisodes) -> tuple[Path, list[CaseResult]] | None:
    """The latest run in the same setting: its summary's folder, and the rows that need no second try."""
    now = _inputs_of(request)
    for path in sorted(output.glob(f"*-summary/{INPUTS}"), reverse=True):
        with suppress(UsageError):
            if (then := read_document(path, Inputs)).setting == now.setting:
                same = {case for case, _ in now.cases.items() & then.cases.items()}
                rows = [row for row in _rows_in(path.parent) if row.case in same and row.attempt <= request.attempts]
                return path.parent, list(filter(stands, rows))
    return None


def _rows_in(folder: Path) -> list[CaseResult]:
    if (folder / SNAPSHOT).exists() and (unfinished := results_in(folder)):
        return unfinished.results
    return read_document(folder / RESULTS, DatasetSummary, max_bytes=LARGEST_OUTPUT).to_results().results


def _inputs_of(request: RunEpisodes) -> Inputs:
    """Time-outs, keys and sandboxes are left out, since those are what people correct before they resume."""
    lineup, judge = request.lineup, request.judging.model
    runner_keys = {"kind", "command", "turns", "scenarios"}
    setting = [
        request.name,
        [(server.target.id, _place_of(server.target.connection), server.tools) for server in lineup.subject.servers],
        lineup.subject.model_dump(mode="json", include={"id", "skills", "instructions"}),
        [
            (actor.label, actor.runner.model_dump(mode="json", include=runner_keys), _briefing_of(actor))
            for actor in (lineup.agent, lineup.user)
        ],
        lineup.prompts.to_data(),
        lineup.task and lineup.task.model_dump(mode="json", include={"path", "self_report", "signals"}),
        [request.judging.only_assertions, judge and judge.label],
    ]
    return Inputs(
        setting=fingerprint(setting), cases={each.id: fingerprint(each.to_data()) for each in request.episodes}
    )


def _place_of(connection: Connection) -> list[object]:
    """A URL's login and query are left out, as they may hold a key."""
    url = urlsplit(connection.url)
    return [connection.argv, connection.cwd, url.netloc.rpartition("@")[2], url.path]


def _briefing_of(actor: Actor) -> list[object]:
    """What makes one agent CLI differ from another on the same model."""
    model, skills = actor.model, [skill.text for skill in actor.skills]
    settings = model and model.runtime and model.runtime.model_dump(mode="json", exclude={"env", "timeout_seconds"})
    return [settings, model and model.custom_agent, actor.instructions, skills]
