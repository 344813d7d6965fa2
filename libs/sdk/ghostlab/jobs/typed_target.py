"""A server as the command line names it: by its command, its URL or a target file."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os.path import exists
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from ghostlab_formats.document import JsonObject, slug
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.validation import parse_document
from ghostlab_formats.publishing.recognising import BUNDLE_SUFFIXES
from ghostlab_formats.targets.docker_command import DockerCommand
from ghostlab_formats.targets.files import load_target
from ghostlab_formats.targets.target import Target
from ghostlab_formats.text.commands import split_command

CommandOrUrl = str | Path | Sequence[str | Path]
"""A URL, a command line, or the words of one."""

ONLY_PUBLISHED_INPUTS = "--input is for a server.json or a bundle that --target names. Use --env or --header."

_LAUNCHER = re.compile(r"python[\d.]*|node|npx|uvx?|pipx|bunx?|deno|docker|podman|java|go|env|(ba)?sh|run|exec|tsx")


@dataclass(frozen=True)
class TypedTarget:
    words: list[str] = field(default_factory=list)
    """A command with its arguments, or a URL."""
    file: Path | None = None
    server: str | None = None
    transport: str | None = None
    headers: list[str] = field(default_factory=list)
    env: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    """For a spec to keep. A run takes its own from its options."""

    @classmethod
    def of(
        cls,
        command: CommandOrUrl | None,
        file: str | Path | None,
        server: str | None,
        transport: str | None,
        headers: dict[str, str] | list[str] | None,
        env: dict[str, str] | list[str] | None,
    ) -> Self:
        words = list(map(str, [command] if isinstance(command, str | Path) else command or []))
        return cls(words, Path(file) if file else None, server, transport, _entries(headers, ": "), _entries(env, "="))

    def __post_init__(self) -> None:
        if self.server and not self.file:
            raise UsageError("--server picks one server of a target file. Add --target FILE.")
        if not self.is_given and (self.transport or self.headers or self.env):
            raise UsageError("--transport, --header and --env need a server that the command line names.")

    @property
    def is_given(self) -> bool:
        return bool(self.words or self.file)

    def resolve(self) -> Target:
        data = self._in_file(self.file) if self.file else _described_by(self.words)
        target = with_inputs(parse_document(self._with_flags(data), Target, "The command line"), self.inputs)
        if not target.is_mcp:
            raise UsageError(f"{self.file}: this is not an MCP server. Use `ghostlab create` for a skill or an agent.")
        return target

    def flags(self) -> list[str]:
        """As they would be typed again. The words are to follow them."""
        single = {"--target": self.file, "--server": self.server, "--transport": self.transport}
        pairs = [(flag, str(value)) for flag, value in single.items() if value]
        pairs += [("--header", header) for header in self.headers] + [("--env", entry) for entry in self.env]
        return [word for pair in pairs for word in pair]

    def _in_file(self, file: Path) -> JsonObject:
        """A command or a URL may stand in for what a published file would start, as before the first release."""
        target = load_target(file, self.server, is_started=not self.words)
        if not self.words:
            return target.to_data()
        if not target.connection.published:
            raise UsageError("Name the server once: by a command, by a URL or with --target FILE.")
        typed = _described_by(self.words)
        return typed | {"id": target.id, "connection": target.connection.to_data() | typed["connection"]}

    def _with_flags(self, data: JsonObject) -> JsonObject:
        connection = data["connection"]
        if "url" in connection or ("published" in connection and data["transport"] != "stdio"):
            if self.env or self.transport == "stdio":
                raise UsageError("--env and --transport stdio are for a server that is started by a command.")
            connection["headers"] = connection.get("headers", {}) | dict(map(_header, self.headers))
        elif self.headers or self.transport not in (None, "stdio"):
            raise UsageError("--header and --transport are for a server that has a URL.")
        else:
            connection["env"] = connection.get("env", {}) | dict(map(variable, self.env))
        return data | {"transport": self.transport or data["transport"]}


def is_url(word: str) -> bool:
    return word.lower().startswith(("http://", "https://"))


def variable(entry: str) -> tuple[str, str]:
    """`NAME=VALUE`, or `NAME` alone for the value that it has when the run starts."""
    name, equals, value = entry.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise UsageError("Write an environment variable as NAME=VALUE, or as NAME to pass on your own.")
    return name, value if equals else f"${{{name}}}"


def typed_inputs(given: Mapping[str, str] | list[str] | None) -> dict[str, str | list[str]]:
    """Each is `NAME=VALUE`, or `NAME` alone for the variable of that name. A name may come several times."""
    values: dict[str, list[str]] = {}
    for entry in _entries(given, "="):
        name, equals, value = entry.partition("=")
        if not re.fullmatch(r"[\w.-]+" if equals else r"[A-Za-z_]\w*", name):
            raise UsageError("Write an input as NAME=VALUE, or as NAME to pass on your variable of that name.")
        values.setdefault(name, []).append(value if equals else f"${{{name}}}")
    return {name: each[0] if len(each) == 1 else each for name, each in values.items()}


def with_inputs(target: Target, given: list[str]) -> Target:
    if given and not target.connection.published:
        raise UsageError(ONLY_PUBLISHED_INPUTS)
    target.connection.inputs |= typed_inputs(given)
    return target


def typed_path(text: str) -> Path:
    """A terminal puts quotes around a file that is dropped on it."""
    return Path(os.path.expanduser(text.strip().strip("'\"")))  # noqa: PTH111


def _entries(given: Mapping[str, str] | list[str] | None, separator: str) -> list[str]:
    return list(map(separator.join, given.items())) if isinstance(given, Mapping) else given or []


def _header(entry: str) -> tuple[str, str]:
    name, colon, value = entry.partition(":")
    if not colon:
        raise UsageError("Write a header as 'Name: value'.")
    return name.strip(), value.strip()


def _described_by(words: list[str]) -> JsonObject:
    if is_url(words[0]):
        return _at_url(words)
    if len(words) == 1 and not exists(words[0]):  # noqa: PTH110
        words = _split(words[0])
    if len(words) == 1 and words[0].endswith((".json", ".jsonc", ".yaml", ".yml", *BUNDLE_SUFFIXES)):
        raise UsageError(f"{words[0]} is not a program. Write --target {words[0]}, or --spec {words[0]} for a spec.")
    if words and re.match(r"[A-Za-z_]\w*=", words[0]):
        raise UsageError(f"No shell reads the command. Set {words[0].partition('=')[0]} with --env, before the `--`.")
    connection = {"command": words[0] if words else "", "args": words[1:]}
    return {"id": _name_in(words), "transport": "stdio", "connection": connection}


def _at_url(words: list[str]) -> JsonObject:
    if len(words) > 1:
        raise UsageError("A URL takes no arguments. Put flags before the `--`.")
    try:
        parts = urlsplit(words[0])
    except ValueError:
        raise UsageError("That is not a web address. Write it as http://HOST:PORT/PATH or https://HOST/PATH.") from None
    transport = "sse" if parts.path.rstrip("/").endswith("/sse") else "streamable-http"
    return {"id": slug(parts.hostname or "", "server"), "transport": transport, "connection": {"url": words[0]}}


def _split(command: str) -> list[str]:
    """A whole command that was put in quotes."""
    try:
        return split_command(command)
    except ValueError:
        raise UsageError("The server's command has a quote that is never closed.") from None


def _name_in(words: list[str]) -> str:
    """The first word that is about this server, and not about how servers are started."""
    if (command := DockerCommand.read(words)) and command.image:
        words = [re.split("[:@]", command.image.rpartition("/")[2])[0]]
    names = (Path(word).name for word in words if not word.startswith("-") and "=" not in word)
    name = next((name for name in names if not _LAUNCHER.fullmatch(name)), "")
    return slug(re.sub(r"(\.(py|[cm]?[jt]s|jar|sh)|@.*)$", "", name)[:50], "server")
