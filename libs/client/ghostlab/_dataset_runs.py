"""A dataset's cases as episodes, and what an earlier run of them has settled."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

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
from ghostlab_formats.secrets import SHORTEST_SECRET, Secrets
from ghostlab_formats.target import Connection
from ghostlab_formats.target_expansion import credentials_in

INPUTS = "inputs.json"


class Inputs(Document):
    """Fingerprints of what a run was given. A result stands only for the same case in the same setting."""

    setting: str
    cases: dict[str, str]


class EarlierRun(NamedTuple):
    folder: Path
    kept: list[CaseResult]
    """The rows that need no second try."""
    holds_more: bool
    """It has results that are not asked for now, which a new summary in its folder would erase."""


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


def save_inputs(folder: Path, request: RunEpisodes, secrets: Secrets) -> None:
    write_atomically(folder / INPUTS, _inputs_of(request, secrets).to_json())


def earlier_run(output: Path, request: RunEpisodes, secrets: Secrets) -> EarlierRun | None:
    """The latest run in the same setting."""
    now = _inputs_of(request, secrets)
    for path in sorted(output.glob(f"*-summary/{INPUTS}"), reverse=True):
        with suppress(UsageError):
            if (then := read_document(path, Inputs)).setting == now.setting:
                same = {case for case, _ in now.cases.items() & then.cases.items()}
                rows = _rows_in(path.parent)
                asked = [row for row in rows if row.case in now.cases and row.attempt <= request.attempts]
                kept = [row for row in asked if row.case in same and stands(row)]
                return EarlierRun(path.parent, kept, holds_more=len(asked) < len(rows))
    return None


def _rows_in(folder: Path) -> list[CaseResult]:
    if (folder / SNAPSHOT).exists() and (unfinished := results_in(folder)):
        return unfinished.results
    return read_document(folder / RESULTS, DatasetSummary, max_bytes=LARGEST_OUTPUT).to_results().results


def _inputs_of(request: RunEpisodes, secrets: Secrets) -> Inputs:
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
    # Only where there are any, so that the runs of earlier releases can still be resumed.
    if options := _options_of(request, secrets):
        setting.append(options)
    return Inputs(
        setting=fingerprint(setting), cases={each.id: fingerprint(each.to_data()) for each in request.episodes}
    )


def _options_of(request: RunEpisodes, secrets: Secrets) -> dict[str, object]:
    """What else changes a result while the commands stay the same."""
    lineup = request.lineup
    options: dict[str, object] = {"tools": request.judging.tools}
    for server in lineup.subject.servers:
        connection = server.target.connection
        query = dict(parse_qsl(urlsplit(connection.url).query))
        for part, values in {"env": connection.env, "headers": connection.headers, "query": query}.items():
            options[f"server {server.target.id} {part}"] = _without_keys(values, secrets)
    for role, actor in {"agent": lineup.agent, "user": lineup.user}.items():
        options[f"{role} env"] = _without_keys(_own_variables(actor), secrets)
        options[role] = actor.runner.model_dump(include={"parser", "prompt_mode"}, exclude_defaults=True)
    return {name: value for name, value in options.items() if value}


def _own_variables(actor: Actor) -> dict[str, str]:
    """Those that its file names, expanded. The lab may add a stored login to a runtime's."""
    runtime = actor.model and actor.model.runtime
    expanded = actor.runner.env | (runtime.env if runtime else {})
    return {name: value for name, value in expanded.items() if name in actor.runner.as_connection.env}


def _without_keys(values: dict[str, str], secrets: Secrets) -> dict[str, str]:
    """The values with their credentials cut out. What is left is stored only as part of one digest."""
    # A short key may be part of any value by chance, so it is cut only where its name gives it away.
    known = {key for key in _keys_in(secrets.values) if len(key) >= SHORTEST_SECRET}
    rest = {}
    for name, value in values.items():
        rest[name] = unquote(value)
        for key in sorted(known | _keys_in({name: value}), key=len, reverse=True):
            rest[name] = rest[name].replace(unquote(key), "")
        if value and not rest[name]:
            del rest[name]
    return rest


def _keys_in(values: dict[str, str]) -> set[str]:
    return {key for _, key in credentials_in(Connection(env=values))}


def _place_of(connection: Connection) -> list[object]:
    """A URL's login and query are left out here, as they may hold a key."""
    url = urlsplit(connection.url)
    return [connection.argv, connection.cwd, url.netloc.rpartition("@")[2], url.path]


def _briefing_of(actor: Actor) -> list[object]:
    """What makes one agent CLI differ from another on the same model."""
    model, skills = actor.model, [skill.text for skill in actor.skills]
    settings = model and model.runtime and model.runtime.model_dump(mode="json", exclude={"env", "timeout_seconds"})
    return [settings, model and model.custom_agent, actor.instructions, skills]
