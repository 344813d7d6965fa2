"""Watching a server through its reads and its files, to learn what a call changes."""

import asyncio
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ghostlab_discovery.effects.differences import content_of, is_under, noise_between, real_differences
from ghostlab_discovery.replies import error_text
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.data import Path
from ghostlab_formats.document import JsonObject
from ghostlab_formats.security.secrets import map_strings
from ghostlab_mcp.exchange import Exchange
from ghostlab_sandbox import Snapshot

MOST_READS = 6
CONTROL_READS = 8
CONTROL_SECONDS = 1.1
"""Long enough for a clock that counts seconds to tick."""

_HOUSEKEEPING = re.compile(
    r"(\.(log|lock|pid|pyc|tmp|sock)|-wal|-shm|-journal|\.log\.\d+|/\.git/index)$|(/|[._-])(logs?|cache|telemetry)\b",
    re.IGNORECASE,
)
_MADE_ON_FIRST_USE = re.compile(r"\.(db|sqlite3?|duckdb|jsonl?|idx)$|/\.|/[^./]+$|^/tmp/[^/]+$")


@dataclass
class Read:
    """A request that shows part of the server's state."""

    name: str
    method: str
    params: JsonObject
    last: Exchange
    noise: set[Path] = field(default_factory=set)


class Effect(NamedTuple):
    source: str
    """The read or the file that shows it."""
    description: str
    path: Path = ()
    evidence: tuple[Exchange, ...] = ()
    is_conclusive: bool = False
    """Whether seeing it once is enough."""


class Watch:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._reads: dict[str, Read] = {}
        self._files: Snapshot | None = None
        self._restless_files: set[str] = set()

    @property
    def sees_anything(self) -> bool:
        return bool(self._reads) or self._server.probe.sandbox is not None

    async def add_tool(self, tool: Tool, arguments: JsonObject) -> None:
        if not tool.reaches_out:
            await self.add(tool.name, "tools/call", {"name": tool.name, "arguments": arguments})

    async def add(self, name: str, method: str, params: JsonObject) -> None:
        if name not in self._reads and len(self._reads) < MOST_READS:
            self._reads[name] = Read(name, method, params, await self._server.send(method, params))

    def forget(self, name: str = "") -> None:
        """Stops using one read, or all of them."""
        self._reads = {key: read for key, read in self._reads.items() if name and key != name}

    async def settle(self, rounds: int = 1) -> None:
        """Looks again with no call in between. Whatever differs now varies by itself, and is ignored from here on."""
        for _ in range(rounds):
            for read in self._reads.values():
                before = await self._reread(read)
                read.noise |= noise_between(content_of(before), content_of(read.last))
        await self._changed_files()

    async def effects(self, of: str) -> list[Effect]:
        """What has changed since the last look. A tool is no witness to its own effects: it may just be random."""
        found = await self._changed_files()
        for read in [read for read in self._reads.values() if read.name != of]:
            before = await self._reread(read)
            if not _is_usable(before) or not _is_usable(read.last):
                continue
            # A description cuts long values short, which would leave half of a secret.
            then, now = (map_strings(content_of(each), self._server.work.scrub) for each in (before, read.last))
            for change in real_differences(then, now, read.noise)[:5]:
                found.append(Effect(read.name, f"in {read.name}, {change}", change.path, (before, read.last)))
        return found

    async def without_chance(self, effects: list[Effect], seconds: float) -> list[Effect]:
        """Those that do not also happen when the server is left alone for as long as the call took."""
        await self._changed_files()
        await asyncio.sleep(max(seconds, CONTROL_SECONDS))
        self._restless_files.update(effect.source for effect in await self._changed_files())
        await self.settle(CONTROL_READS)
        return [effect for effect in effects if not self._varies_by_itself(effect)]

    def _varies_by_itself(self, effect: Effect) -> bool:
        if effect.source not in self._reads:
            return effect.source in self._restless_files
        return is_under(effect.path, self._reads[effect.source].noise)

    async def _reread(self, read: Read) -> Exchange:
        before, read.last = read.last, await self._server.send(read.method, read.params)
        return before

    async def _changed_files(self) -> list[Effect]:
        sandbox = self._server.probe.sandbox
        if sandbox is None:
            return []
        before, self._files = self._files, await sandbox.snapshot()
        if before is None:
            return []
        changes = before.changes_until(self._files)
        by_verb = {"deleted": changes.deleted, "changed": changes.modified, "created": changes.created}
        return [
            Effect(path, f"{path} was {verb}", is_conclusive=verb == "deleted" or not _MADE_ON_FIRST_USE.search(path))
            for verb, paths in by_verb.items()
            for path in paths
            if path not in self._restless_files and not _HOUSEKEEPING.search(path)
        ]


def _is_usable(exchange: Exchange) -> bool:
    """A rate limit or a crash is no change of state."""
    return exchange.failure is None and (exchange.succeeded or not error_text.RATE_LIMITED.search(exchange.text))
