"""What must be the same for the result of an earlier conversation to stand in a resumed run."""

from urllib.parse import parse_qsl, unquote, urlsplit

from ghostlab_formats.security.secrets import SHORTEST_SECRET, Secrets
from ghostlab_formats.targets.expansion import credentials_in
from ghostlab_formats.targets.target import Connection
from ghostlab_wire.participants import label_of
from ghostlab_wire.v1.conversation import Participant, Participants
from ghostlab_wire.v1.planner import Judging


def setting_of(participants: Participants, judging: Judging, secrets: Secrets) -> list[object]:
    """Time-outs, keys and sandboxes are left out, since those are what people correct before they resume."""
    runner_keys = {"kind", "command", "turns", "scenarios"}
    setting: list[object] = [
        [
            (server.target.id, _place_of(server.target.connection), server.tools)
            for server in participants.subject.servers
        ],
        participants.subject.model_dump(mode="json", include={"id", "skills", "instructions"}),
        [
            (
                label_of(participant),
                participant.runner.model_dump(mode="json", include=runner_keys),
                _briefing_of(participant),
            )
            for participant in (participants.agent, participants.user)
        ],
        participants.prompts.to_data(),
        participants.task and participants.task.model_dump(mode="json", include={"path", "self_report", "signals"}),
        [judging.only_assertions, judging.model and judging.model.label],
    ]
    # Only where there are any, so that the runs of earlier releases can still be resumed.
    if options := _options_of(participants, judging, secrets):
        setting.append(options)
    return setting


def _options_of(participants: Participants, judging: Judging, secrets: Secrets) -> dict[str, object]:
    """What else changes a result while the commands stay the same."""
    options: dict[str, object] = {"tools": judging.tools}
    for server in participants.subject.servers:
        connection = server.target.connection
        query = dict(parse_qsl(urlsplit(connection.url).query))
        for part, values in {"env": connection.env, "headers": connection.headers, "query": query}.items():
            options[f"server {server.target.id} {part}"] = _without_keys(values, secrets)
    for role, participant in {"agent": participants.agent, "user": participants.user}.items():
        options[f"{role} env"] = _without_keys(_own_variables(participant), secrets)
        if participant.runner.url:
            options[f"{role} url"] = [_place_of(participant.runner.as_connection), participant.runner.model]
        options[role] = participant.runner.model_dump(
            include={"parser", "prompt_mode", "answers", "api", "body", "reply"}, exclude_defaults=True
        )
    return {name: value for name, value in options.items() if value}


def _own_variables(participant: Participant) -> dict[str, str]:
    """Those that its file names, expanded. The lab may add a stored login to a runtime's."""
    runtime = participant.model and participant.model.runtime
    expanded = participant.runner.env | (runtime.env if runtime else {})
    return {name: value for name, value in expanded.items() if name in participant.runner.as_connection.env}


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


def _briefing_of(participant: Participant) -> list[object]:
    """What makes one agent CLI differ from another on the same model."""
    model, skills = participant.model, [skill.text for skill in participant.skills]
    settings = model and model.runtime and model.runtime.model_dump(mode="json", exclude={"env", "timeout_seconds"})
    return [settings, model and model.custom_agent, participant.instructions, skills]
