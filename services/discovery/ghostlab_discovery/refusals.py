"""Why no call of a tool succeeded, and the way to reach it."""

import re
from typing import NamedTuple

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.replies import error_text
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_formats.reports.results import SkipReason
from ghostlab_formats.text.commands import quote_word
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.upstream.traffic import NO_STAND_IN

_MISSING_FILE = re.compile(r"""(?:No ?such ?file ?or ?directory|ENOENT)[^'"]{0,60}['"]([^'"]{1,300})['"]""")
_VARIABLE = re.compile(r"\b[A-Z][A-Z\d]{,30}(?:_[A-Z\d]{1,30}){0,5}_(?:KEY|TOKEN|SECRET|URL|PATH|DIR|HOST|ID)\b")
_UNAUTHORIZED = re.compile(r"\b40[13]\b|unauthori[sz]ed", re.IGNORECASE)


class SkipCause(NamedTuple):
    reason: SkipReason
    advice: str
    detail: str = ""
    """It says more than the refusal's own words."""


_NEEDS_THE_NETWORK = SkipCause(
    "needs_network",
    "It needs the network. Give `check` --network or --record FILE, or set sandbox.allowed_hosts or sandbox.network.",
)
_CANNOT_BE_PLAYED = SkipCause(
    "needs_network", f"It needs the network. Give `check` --network, or set sandbox.allowed_hosts. {NO_STAND_IN}"
)


def beyond_the_lab(tool: Tool, exchange: Exchange, server: Server) -> SkipCause | None:
    """Why a refusal is the lab's doing, whatever the arguments were."""
    if exchange.upstream.unanswered:
        return SkipCause("needs_network", exchange.upstream.advice, exchange.upstream.unanswered)
    if exchange.why_not_served:
        advice = f"{exchange.why_not_served} {exchange.advice}".strip()
        if (form := exchange.declined_form) and not exchange.failure:
            reason: SkipReason = "needs_approval" if form.needs_approval else "not_applicable"
            return SkipCause(reason, advice, f"{tool.name} asked its user, and the lab declined.")
        detail = f"The server did not let the lab call {tool.name}." if exchange.lacks_credential else ""
        return SkipCause(
            "unavailable" if exchange.failure or exchange.image_lacks else "not_applicable", advice, detail
        )
    if not (server.has_network or exchange.upstream.needed):
        # A tool that reaches out may put the lack of a network in its own words.
        takes_an_address = any(slot.is_address and slot.param in tool.required for slot in tool.slots)
        said = exchange.text + exchange.stderr_since()[-error_text.LONGEST_READ :]
        if error_text.NO_NETWORK.search(said) or (tool.reaches_out and (tool.risk.open_world or takes_an_address)):
            return _NEEDS_THE_NETWORK if server.probe.upstream else _CANNOT_BE_PLAYED
    return _hidden_file(exchange, server)


def skip_cause_for(tool: Tool, call: PastCall, server: Server) -> SkipCause:
    """For arguments that the lab chose, whose refusal says nothing against the server."""
    exchange = call.trial.exchange
    if cause := beyond_the_lab(tool, exchange, server):
        return cause
    variables = _VARIABLE.findall(exchange.text[: error_text.LONGEST_READ])
    if unset := [name for name in variables if name not in server.access.target.connection.env]:
        return SkipCause(
            "needs_fixture", f"Give the server {unset[0]}: with `check --env`, or under `env` in its target."
        )
    if _UNAUTHORIZED.search(exchange.text):
        return SkipCause("needs_fixture", "Give the server a credential that works, with `check --env` or `--header`.")
    if not tool.input.properties:
        return SkipCause("needs_fixture", "It takes no arguments. Fix it, or prepare what it needs under `setup`.")
    return SkipCause("needs_fixture", fixture_advice(tool))


def fixture_advice(tool: Tool) -> str:
    """It names the parameters and no values, since those that the lab has were refused."""
    params = ", ".join(f"{name}: ..." for name in tool.required or list(tool.input.properties)[:3])
    return f"Add real values under setup.fixtures: - {{tool: {tool.name}, arguments: {{{params}}}}}"


def live_advice(tool: Tool, otherwise: str) -> str:
    waiver = f"waive it with --waive {quote_word(tool.name)}"
    return f"Check the server by its command in a sealed sandbox, where every tool is called, or {waiver}. {otherwise}"


def _hidden_file(exchange: Exchange, server: Server) -> SkipCause | None:
    """The Python SDK keeps the exception out of its reply, and its logger wraps lines."""
    said = re.sub(r" *\n *", "", exchange.text[: error_text.LONGEST_READ] + exchange.stderr_since())
    path = next(reversed(_MISSING_FILE.findall(said)), "")
    inside = tuple(f"{folder}/" for folder in (server.folder, *server.places.named) if folder)
    if not (path.startswith(("/", "../")) and not path.startswith(inside) and server.has_private_files):
        return None
    advice = "If your machine has it, add it to sandbox.uploads, or use --sandbox local."
    return SkipCause("unavailable", f"It needs {path}, which the sandbox does not have. {advice}")
