"""Points a hand-written agent command at the recording proxies, where it would start the servers itself."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.document import JsonObject
from ghostlab_formats.targets.target import Target

_CODEX_FLAGS = ("-c", "--config")
_CODEX_KEY = re.compile(r'mcp_servers\.("[^"]+"|[^.=]+)\.(\w+)')
_OPENCODE_CONFIG = "OPENCODE_CONFIG_CONTENT"
_CONNECTION_KEYS = {
    *("type", "command", "args", "cwd", "env", "env_vars", "url"),
    *("headers", "http_headers", "env_http_headers", "bearer_token_env_var"),
}


class Rewiring:
    """A server in a command is the lab's if it has the same name, or is started or reached in the same way."""

    def __init__(self, targets: list[Target], urls: Mapping[str, str]) -> None:
        self._targets = targets
        self._urls = urls
        self.rewired: set[str] = set()
        """The servers that the agent is sure to ask for their tools."""

    def command(self, command: list[str]) -> list[str]:
        return [self._with_proxy_urls(self._inline_config(word)) for word in self._codex_overrides(command)]

    def env(self, runner: Runner) -> dict[str, str]:
        """OpenCode reads its servers from files, and lays this variable over them."""
        env = {name: self._with_proxy_urls(value) for name, value in runner.env.items()}
        if not (runner.parser.startswith("opencode") and self._urls) or _OPENCODE_CONFIG in env:
            return env
        if runner.command[0].endswith("opencode"):
            self.rewired.update(self._urls)
        servers = {name: {"type": "remote", "url": url, "oauth": False} for name, url in self._urls.items()}
        return env | {_OPENCODE_CONFIG: json.dumps({"mcp": servers})}

    def _with_proxy_urls(self, text: str) -> str:
        """With a remote server's own address, an agent that has a network would get past the approvals."""
        for target in self._targets:
            if target.is_remote and target.id in self._urls:
                address = re.escape(target.connection.url.rstrip("/"))
                text = re.sub(rf"""{address}/?(?![^\s"',])""", self._urls[target.id], text)
        return text

    def _inline_config(self, word: str) -> str:
        """Copilot and Claude Code take an `mcpServers` document as an argument."""
        if not (word.startswith("{") and "mcpServers" in word):
            return word
        with suppress(ValueError, KeyError, AttributeError):
            config = json.loads(word)
            for name, entry in config["mcpServers"].items():
                if url := self._url_for(name, entry):
                    kept = {key: value for key, value in entry.items() if key not in _CONNECTION_KEYS}
                    config["mcpServers"][name] = kept | {"type": "http", "url": url}
            return json.dumps(config)
        return word

    def _codex_overrides(self, command: list[str]) -> list[str]:
        """Codex takes `-c mcp_servers.NAME.KEY=VALUE`."""
        overrides = list(_codex_connections(command))
        words: list[list[str]] = [[word] for word in command]
        for name in dict.fromkeys(name for _, name, _, _ in overrides):
            own = [(index, key, value) for index, server, key, value in overrides if server == name]
            if url := self._url_for(name.strip('"'), {key: value for _, key, value in own}):
                for index, _, _ in own:
                    words[index] = words[index + 1] = []
                words[own[0][0]] = ["-c", f'mcp_servers.{name}.url="{url}"', "-c", f"mcp_servers.{name}.required=true"]
        return [word for group in words for word in group]

    def _url_for(self, name: str, entry: JsonObject) -> str | None:
        reached_by = entry.get("url") or [entry.get("command"), *(entry.get("args") or [])]
        for target in self._targets:
            if name == target.id or reached_by == (target.connection.url or target.connection.argv):
                self.rewired.add(target.id)
                return self._urls[target.id]
        return None


def _codex_connections(command: list[str]) -> Iterator[tuple[int, str, str, Any]]:
    """The position of the flag, the server, the key and its value."""
    for index, (flag, setting) in enumerate(pairwise(command)):
        if flag in _CODEX_FLAGS and (found := _CODEX_KEY.match(setting)) and found[2] in _CONNECTION_KEYS:
            value: Any = setting.partition("=")[2]
            with suppress(tomllib.TOMLDecodeError):
                value = tomllib.loads(f"value = {value}")["value"]
            yield index, found[1], found[2], value
