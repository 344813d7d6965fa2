"""Whose fault it is when no call of a tool succeeds."""

import re
from typing import NamedTuple

from ghostlab_discovery.replies import error_text
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.words import RESERVED_HOST, as_typed
from ghostlab_discovery.working_call import Search
from ghostlab_formats.document import JsonObject
from ghostlab_formats.results import SkipReason
from ghostlab_mcp.exchange import Exchange

_ABOUT_INPUT = re.compile(r"\b(provide|specify|at least one|must (be|have)|required|missing|invalid)\b", re.IGNORECASE)
_MISSING_FILE = re.compile(r"""(?:No ?such ?file ?or ?directory|ENOENT)[^'"]{0,60}['"]([^'"]{1,300})['"]""")
_UNSET_VARIABLE = re.compile(
    r"\b([A-Z][A-Z\d]{,30}(?:_[A-Z\d]{1,30}){1,6})\W{1,2}(?:\w+ ){,3}(?:not set|not configured|missing|required)"
)


class Excuse(NamedTuple):
    reason: SkipReason
    advice: str


_NEEDS_THE_NETWORK = Excuse(
    "unavailable", "It needs the network. Give `check` --network, or set sandbox.allowed_hosts or sandbox.network."
)


def excuse_for(tool: Tool, search: Search, server: Server, *, is_fixture: bool) -> Excuse | None:
    """Why a refused call says nothing against the server. None means that it should have succeeded."""
    exchange, has_network = search.trial.exchange, server.has_network
    if exchange.declined:
        return Excuse(
            "not_applicable", f"It needs the client's {exchange.declined[0]}, which this check does not give."
        )
    if (
        error_text.NO_NETWORK.search(exchange.text)
        and not has_network
        and RESERVED_HOST not in as_typed(search.arguments)
    ):
        return _NEEDS_THE_NETWORK
    if exchange.failure and exchange.failure.status in (401, 403, 429):
        return Excuse("unavailable", "The server did not let the lab make the call.")
    # A tool that reaches out may put the lack of a network in its own words.
    otherwise = _NEEDS_THE_NETWORK if tool.reaches_out and not has_network else _hidden_file(exchange, server)
    if is_fixture:
        return otherwise
    names_a_parameter = any(error_text.mentions(exchange.text, name) for name in tool.input.properties)
    asks_for_more = names_a_parameter or (tool.input.properties and _ABOUT_INPUT.search(exchange.text))
    if search.made_up or asks_for_more or error_text.DEPENDS_ON_STATE.search(exchange.text):
        return Excuse("needs_fixture", _variable_advice(exchange.text) or fixture_advice(tool, search.arguments))
    return otherwise


def _hidden_file(exchange: Exchange, server: Server) -> Excuse | None:
    """The Python SDK keeps the exception out of its reply, and its logger wraps lines."""
    said = re.sub(r" *\n *", "", exchange.text[: error_text.LONGEST_READ] + exchange.stderr_since())
    path = next(reversed(_MISSING_FILE.findall(said)), "")
    is_outside = path.startswith(("/", "../")) and not (server.folder and path.startswith(f"{server.folder}/"))
    if not (is_outside and server.has_private_files):
        return None
    advice = "If your machine has it, add it to sandbox.uploads, or use --sandbox local."
    return Excuse("unavailable", f"It needs {path}, which the sandbox does not have. {advice}")


def _variable_advice(text: str) -> str | None:
    unset = _UNSET_VARIABLE.search(text[: error_text.LONGEST_READ])
    return unset and f"Give the server {unset[1]}: with `check --env`, or under `env` in its target."


def undeclared_requirement(tool: Tool, arguments: JsonObject, text: str) -> str | None:
    """The parameter that the server demands, although the schema makes it optional."""
    named = [name for name in tool.input.properties if error_text.mentions(text, name)]
    is_conditional = re.search(r"\b(or|either|one of|when|if|unless|for|with|without)\b", text, re.IGNORECASE)
    if len(named) != 1 or named[0] in arguments or is_conditional:
        return None
    return named[0] if re.search(r"\b(required|missing)\b", text, re.IGNORECASE) else None


def fixture_advice(tool: Tool, arguments: JsonObject) -> str:
    entry = as_typed({"tool": tool.name, "arguments": arguments})
    return f"Add real values under setup.fixtures: - {entry}"
