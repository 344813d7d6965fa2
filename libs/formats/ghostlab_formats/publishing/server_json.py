"""How a host would start, or reach, each package and remote that a `server.json` lists."""

import os
import re
import shutil
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, list_at, object_at, text_at
from ghostlab_formats.parsing.validation import as_written, parse_document
from ghostlab_formats.publishing.inputs import Input, Inputs
from ghostlab_formats.publishing.listing import Listing
from ghostlab_formats.publishing.published_file import PublishedFile
from ghostlab_formats.publishing.server_json_rules import (
    PLACEHOLDER,
    in_todays_form,
    is_public_index,
    server_json_findings,
)
from ghostlab_formats.targets.target import Connection, usual_spelling
from ghostlab_formats.text.wording import some

_LAUNCHERS = {"npm": "npx", "pypi": "uvx", "oci": "docker", "nuget": "dnx", "mcpb": ""}
_OF_A_VALUE = {"value", "default", "valueHint", "format", "choices", "placeholder", "isSecret"}
_GIVE_ONE = "Give a command or a URL as well, as in `ghostlab check --target server.json -- COMMAND`."


class Entry(NamedTuple):
    """A package or a remote. `--server` takes its name."""

    name: str
    kind: str
    data: JsonObject

    @property
    def transport(self) -> str:
        declared = usual_spelling(text_at(self.data if self.kind == "remote" else self.data.get("transport"), "type"))
        return "sse" if declared == "sse" else "streamable-http" if self.kind == "remote" else declared or "stdio"

    @property
    def obstacle(self) -> str:
        """Why the lab cannot start it."""
        if not text_at(self.data, key := "url" if self.kind == "remote" else "identifier"):
            return f"has no `{key}`"
        if self.kind != "remote" and self.kind not in _LAUNCHERS:
            return f"has a `registryType` that is none of {', '.join(_LAUNCHERS)}"
        return "" if self.kind == "remote" or self.transport == "stdio" else "listens on a port, so start it yourself"


def entries_of(file: PublishedFile) -> list[Entry]:
    data, seen, entries = in_todays_form(file.data), Counter[str](), []
    kinds = [(text_at(each, "registryType") or "package", each) for each in list_at(data, "packages")]
    for kind, each in kinds + [("remote", each) for each in list_at(data, "remotes")]:
        seen[kind] += 1
        entries.append(Entry(kind if seen[kind] == 1 else f"{kind}-{seen[kind]}", kind, as_object(each)))
    return entries


def chosen_entry(file: PublishedFile, wanted: str | None) -> Entry:
    """By default the first that can be started."""
    entries = entries_of(file)
    if not entries:
        raise file.refusal(f"it has neither `packages` nor `remotes`, so there is nothing to start. {_GIVE_ONE}")
    matching = [entry for entry in entries if entry.name == wanted or not wanted]
    if not matching:
        raise file.refusal(f"it has no '{wanted}'. Give --server one of: {some((each.name for each in entries), 20)}.")
    entry = min(matching, key=lambda each: bool(each.obstacle))
    if entry.obstacle:
        raise file.refusal(f"its entry '{entry.name}' {entry.obstacle}. {_GIVE_ONE}")
    return entry


def server_json_listing(file: PublishedFile, started: Entry | None) -> Listing:
    notes = []
    if others := [entry.name for entry in entries_of(file) if started and entry.name != started.name]:
        notes.append(f"Not started from {file.shown}: {some(others)}. Choose one with --server.")
    return Listing(
        file=file.shown,
        version=(text_at(started.data, "version") if started else "") or text_at(file.data, "version"),
        tools=file.tool_names or None,
        name_in_image=text_at(file.data, "name") if started and started.kind == "oci" else "",
        has_switches=True,
        findings=server_json_findings(file),
        notes=notes,
    )


def entry_connection(file: PublishedFile, entry: Entry, inputs: Inputs, own: Connection) -> Connection:
    """A variable or a header that the user has set in `own` is not asked for. A bundle has only its variables here."""
    if entry.kind == "remote":
        url = _filled(text_at(entry.data, "url"), entry.data, inputs, is_required=True)
        headers = _settings(list_at(entry.data, "headers"), inputs, own.headers)
        return parse_document({"url": url, "headers": headers}, Connection, file.shown)
    env = _settings(list_at(entry.data, "environmentVariables"), inputs, own.env)
    if entry.kind == "mcpb":
        return Connection(env=env)
    command, *args = _command(entry, inputs, [*env, *own.env])
    return Connection(command=command, args=args, env=env)


def _command(entry: Entry, inputs: Inputs, variables: list[str]) -> list[str]:
    package, launcher = entry.data, _LAUNCHERS[entry.kind]
    name, version = text_at(package, "identifier"), as_written(package.get("version", ""))
    is_for_it = text_at(package, "runtimeHint") in ("", launcher, "podman")
    before = _arguments(list_at(package, "runtimeArguments") if is_for_it else [], inputs, is_for_launcher=True)
    after = _arguments(list_at(package, "packageArguments"), inputs, is_for_launcher=False)
    if entry.kind == "oci":
        return [*_container_command(name, version, before, variables), *after]
    if entry.kind == "nuget":
        return [launcher, *before, _pinned(name, version), "--yes", *(["--", *after] if after else [])]
    lead = ["npx", "-y"] if entry.kind == "npm" else ["uvx"]
    if not is_public_index(package):
        lead += ["--registry" if entry.kind == "npm" else "--default-index", text_at(package, "registryBaseUrl")]
    return [*lead, *_with_package([word for word in before if word not in ("-y", "--yes")], name, version), *after]


def _container_command(name: str, version: str, options: list[str], variables: list[str]) -> list[str]:
    """Variables go by name, so that no secret is among the arguments. Some files spell out the whole command."""
    engine = os.environ.get("GHOSTLAB_SANDBOX_ENGINE") or next(filter(shutil.which, ("docker", "podman")), "docker")
    said = re.compile(rf"run|-i|--interactive|--rm|([\w.:-]+/)?{re.escape(name.partition(':')[0])}(:[^/]*)?")
    own = [word for word in options if not said.fullmatch(word)]
    image = name if not version or re.search(r"[:@][^/]*$", name) else f"{name}:{version}"
    return [engine, "run", "-i", "--rm", *own, *(word for each in variables for word in ("-e", each)), image]


def _with_package(options: list[str], name: str, version: str) -> list[str]:
    """Some files name the package among the launcher's arguments, to add an extra or run another of its programs."""
    for at, (flag, word) in enumerate(pairwise(["", *options])):
        if not re.fullmatch(rf"{re.escape(name)}(\[.*\])?([@=].*)?", word):
            continue
        is_pinned = re.search(r".[@=]", word)
        pinned = word if is_pinned else _pinned(word, version, "==" if flag == "--from" else "@")
        ends_in_program = flag not in ("--from", "--package", "-p") or not _ends_in_an_option(options[at + 1 :])
        return [*options[:at], pinned, *options[at + 1 :], *([] if ends_in_program else [name.rpartition("/")[2]])]
    return [*options, _pinned(name, version)]


def _ends_in_an_option(words: list[str]) -> bool:
    return not words or any(word.startswith("-") for word in words[-2:])


def _pinned(name: str, version: str, joint: str = "@") -> str:
    return f"{name}{joint}{version}" if version else name


def _settings(declared: list[JsonObject], inputs: Inputs, own: dict[str, str]) -> dict[str, str]:
    settings, by_name = {}, {name.lower(): value for name, value in own.items()}
    for each in declared:
        name = text_at(each, "name")
        if value := by_name.get(name.lower()):
            if each.get("isSecret"):
                inputs.keep_secret(name, value)
        elif name and (values := _values(name, each, inputs)):
            settings[name] = values[0]
    return settings


def _arguments(declared: list[JsonObject], inputs: Inputs, *, is_for_launcher: bool) -> list[str]:
    words = []
    for number, argument in enumerate(map(as_object, declared), 1):
        flag = text_at(argument, "name") if argument.get("type") != "positional" else ""
        takes_a_value = _OF_A_VALUE & set(argument)
        if flag and not takes_a_value and (is_for_launcher or set(argument) <= {"type", "name"}):
            words.append(flag)
            continue
        name = flag or text_at(argument, "valueHint") or text_at(argument, "name") or f"argument_{number}"
        for value in _values(name, argument, inputs):
            if flag and argument.get("format") == "boolean" and "value" not in argument:
                words += [flag] if value == "true" else []
            else:
                words += filter(None, (flag, value))
    return words


def _values(name: str, declared: JsonObject, inputs: Inputs) -> list[str]:
    """There are none for what is optional and was not given."""
    if "value" not in declared:
        return inputs.values_of(_input(name, declared)) or []
    value = _filled(as_written(declared["value"]), declared, inputs, is_required=declared.get("isRequired") is True)
    return [] if value is None else [value]


def _filled(template: str, holder: JsonObject, inputs: Inputs, *, is_required: bool) -> str | None:
    """A word in braces that `variables` does not declare stays as written."""
    variables, values = object_at(holder, "variables"), {}
    for name in filter(variables.__contains__, PLACEHOLDER.findall(template)):
        variable = as_object(variables[name])
        wanted = _input(name, variable)
        wanted = replace(
            wanted,
            is_required=wanted.is_required or is_required,
            is_secret=wanted.is_secret or bool(holder.get("isSecret")),
        )
        values[name] = [as_written(variable["value"])] if "value" in variable else inputs.values_of(wanted)
    if not all(values.values()) and not is_required:
        return None
    return PLACEHOLDER.sub(lambda found: (values.get(found[1]) or [found[0]])[0], template)


def _input(name: str, declared: JsonObject) -> Input:
    return Input(
        name=name,
        about=text_at(declared, "description"),
        type=text_at(declared, "format"),
        is_required=declared.get("isRequired") is True,
        is_secret=bool(declared.get("isSecret")),
        is_repeated=declared.get("isRepeated") is True,
        default=[as_written(declared["default"])] if declared.get("default", "") != "" else None,
        choices=list(map(as_written, list_at(declared, "choices"))),
    )
