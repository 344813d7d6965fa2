"""The adapters by name, and the parsers that a runner may ask for."""

import pkgutil
import re
from collections.abc import Collection

from ghostlab_formats.agents.clis import AGENT_CLIS, Parser
from ghostlab_models.agents.adapter import Adapter
from ghostlab_models.agents.turn import CliTurn, finish_call
from ghostlab_models.token_counts import json_objects

_CALL_LINE = re.compile(r"mcp: ([^\s/]+)/(\S+) (started|\((?:completed|succeeded|failed)\))\s*")
_LOG_LINE = re.compile(r"mcp(: \S+ (starting|ready)| startup:.*)|\d{4}-\d\d-\d\dT[\d:.]+Z +(ERROR|WARN|INFO) +codex.*")


def adapter_of(backend: str) -> type[Adapter]:
    adapter: type[Adapter] = pkgutil.resolve_name(f"{__package__}.{AGENT_CLIS[backend].adapter}")
    return adapter


def parse_turn(parser: Parser, stdout: str, stderr: str = "", servers: Collection[str] = ()) -> CliTurn:
    """Reads what a runner's command printed. `servers` helps to split tool names that start with a server's."""
    backend, _, output = parser.rpartition("-")
    if backend and (output == "json" or any(json_objects(stdout.split("\n")))):
        return adapter_of(backend).parse(stdout, stderr, servers)
    return _read_text(stdout, stderr)


def _read_text(stdout: str, stderr: str) -> CliTurn:
    said = [line for line in stdout.split("\n") if not (_CALL_LINE.fullmatch(line) or _LOG_LINE.fullmatch(line))]
    turn = CliTurn(text="\n".join(said).strip(), stdout=stdout, stderr=stderr)
    for found in filter(None, map(_CALL_LINE.fullmatch, f"{stdout}\n{stderr}".split("\n"))):
        server, tool, state = found.groups()
        if state == "started":
            turn.start_call(server, tool)
        else:
            running = (call for call in turn.tool_calls if (call.label, call.status) == (f"{server}/{tool}", "unknown"))
            finish_call(next(running, None) or turn.start_call(server, tool), failed=state == "(failed)")
    return turn
