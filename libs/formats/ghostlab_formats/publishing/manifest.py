"""How a host would start the server that a bundle's manifest describes."""

import json
import math
import os
import re
import shutil
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, list_at, object_at, text_at
from ghostlab_formats.parsing.validation import as_written
from ghostlab_formats.publishing.inputs import Input, Inputs
from ghostlab_formats.publishing.listing import Listing
from ghostlab_formats.publishing.manifest_rules import HOME_FOLDERS, VARIABLE, is_there, manifest_findings
from ghostlab_formats.publishing.published_file import PublishedFile
from ghostlab_formats.targets.docker_command import ENGINES, engine_name
from ghostlab_formats.targets.target import Connection

_SCRIPT = re.compile(r"[^-\s]\S*\.(py|[cm]?[jt]s|sh|jar)")


def manifest_listing(file: PublishedFile) -> Listing:
    data = file.data
    return Listing(
        file=file.shown,
        version=text_at(data, "version"),
        tools=file.tool_names if "tools" in data else None,
        has_more_tools=data.get("tools_generated") is True,
        has_switches=any(_may_switch_tools(as_object(each)) for each in object_at(data, "user_config").values()),
        privacy_policies=list(map(str, list_at(data, "privacy_policies"))),
        findings=manifest_findings(file),
    )


def _may_switch_tools(setting: JsonObject) -> bool:
    """A key, a path or a number can do so only by being left out."""
    is_a_choice = setting.get("type") in ("boolean", "string") and not setting.get("sensitive")
    return is_a_choice or not (setting.get("required") or setting.get("default"))


def manifest_connection(
    file: PublishedFile, inputs: Inputs, home: Callable[[], Path], set_already: Collection[str]
) -> Connection:
    """`home` gives an empty folder that stands for the user's own. The variables `set_already` are left out."""
    start, folder = _start_of(file), file.path.parent.absolute()
    variables = _Variables(file, inputs, home)
    command = variables.fill(text_at(start, "command"))
    args = [word for each in list_at(start, "args") for word in variables.words(as_written(each))]
    env = {name: as_written(value) for name, value in object_at(start, "env").items() if name not in set_already}
    script = next((word for word in list_at(start, "args")[:1] if _SCRIPT.fullmatch(str(word))), None)
    if "/" in command:
        _require(file, text_at(start, "command"))
    if script and command not in ("npx", "uvx", "bunx"):
        _require(file, script)
    may_be_its_own = "/" in command or object_at(file.data, "server").get("type") == "binary"
    if may_be_its_own and os.path.isfile(folder / command):  # noqa: PTH113  Path would raise for a long name.
        command = os.path.normpath(folder / command)
    elif command == "python" and not shutil.which(command):
        command = "python3"
    if Path(command).is_relative_to(folder) and (name := engine_name(command)) in ENGINES:
        raise file.refusal(f"its own program would be taken for {name}, and run outside the sandbox. Rename it.")
    return Connection(
        command=command, args=args, env={name: variables.fill(value) for name, value in env.items()}, cwd=str(folder)
    )


def _start_of(file: PublishedFile) -> JsonObject:
    server = object_at(file.data, "server")
    start = object_at(server, "mcp_config")
    start = start | object_at(object_at(start, "platform_overrides"), sys.platform)
    if not start and server.get("type") == "uv" and text_at(server, "entry_point"):
        return {"command": "uv", "args": ["run", "--directory", "${__dirname}", server["entry_point"]]}
    if not text_at(start, "command"):
        raise file.refusal("'server.mcp_config.command' is missing, so nothing says how the server starts. Add it.")
    if not isinstance(start.get("args", []), list):
        raise file.refusal("'server.mcp_config.args' must be a list, with one text for each argument.")
    platforms = list_at(object_at(file.data, "compatibility"), "platforms")
    if platforms and sys.platform not in platforms and server.get("type") == "binary":
        raise file.refusal(f"its program is for {', '.join(map(str, platforms))}. Check it on such a machine.")
    return start


def _require(file: PublishedFile, written: str) -> None:
    path = re.sub(r"\$\{(/|pathSeparator)\}", "/", written).removeprefix("${__dirname}/")
    if not (path.startswith("/") or "$" in path or is_there(file, path)):
        where = "the bundle. See that .mcpbignore does not leave it out" if file.bundle else "its folder. Build it"
        raise file.refusal(f"'server.mcp_config' starts {written}, which is not in {where}, or correct the path.")


class _Variables:
    """As `mcpb` fills them in. What it does not know, or has no value for, stays as written."""

    def __init__(self, file: PublishedFile, inputs: Inputs, home: Callable[[], Path]) -> None:
        self._inputs, self._home = inputs, home
        self._fixed = {"__dirname": str(file.path.parent.absolute()), "/": os.sep, "pathSeparator": os.sep}
        settings = object_at(file.data, "user_config")
        self._settings = {f"user_config.{key}": _input(key, as_object(each)) for key, each in settings.items()}
        for setting in self._settings.values():
            inputs.offer(setting)

    def words(self, text: str) -> list[str]:
        """A setting with several values becomes several arguments."""
        whole = VARIABLE.fullmatch(text)
        values = self._setting(whole[1]) if whole else None
        return [self.fill(text)] if values is None else values

    def fill(self, text: str) -> str:
        def value_of(found: re.Match[str]) -> str:
            values = self._setting(found[1])
            is_one = values is not None and not self._settings[found[1]].is_repeated and len(values) == 1
            return values[0] if values and is_one else self._folder(found)

        return VARIABLE.sub(value_of, text)

    def _setting(self, name: str) -> list[str] | None:
        setting = self._settings.get(name)
        values = self._inputs.values_of(setting) if setting else None
        if setting and values and not self._inputs.has(setting.name):
            return [VARIABLE.sub(self._folder, value) for value in values]
        return values

    def _folder(self, found: re.Match[str]) -> str:
        if found[1] not in HOME_FOLDERS:
            return self._fixed.get(found[1], found[0])
        for name in HOME_FOLDERS.values():
            (self._home() / name).mkdir(exist_ok=True)
        return str(self._home() / HOME_FOLDERS[found[1]])


def _input(key: str, setting: JsonObject) -> Input:
    default = setting.get("default")
    values = default if isinstance(default, list) else [default]
    return Input(
        name=key,
        about=text_at(setting, "description") or text_at(setting, "title"),
        type=text_at(setting, "type"),
        is_required=setting.get("required") is True,
        is_secret=bool(setting.get("sensitive")),
        is_repeated=setting.get("multiple") is True,
        default=None if default is None else [each if isinstance(each, str) else json.dumps(each) for each in values],
        least=_number(setting.get("min"), -math.inf),
        most=_number(setting.get("max"), math.inf),
    )


def _number(value: Any, otherwise: float) -> float:
    return value if isinstance(value, int | float) else otherwise
