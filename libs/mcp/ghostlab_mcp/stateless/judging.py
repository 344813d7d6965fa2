"""Holds each reply against what its request was owed."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ghostlab_formats.checks.finding_kinds.stateless import WRONG_REFUSAL
from ghostlab_formats.checks.findings import Finding, Kind, Severity
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, list_at, object_at
from ghostlab_mcp.exchange import Exchange, received, sent
from ghostlab_mcp.revisions import (
    HEADER_MISMATCH,
    STATELESS_REVISION,
    UNSUPPORTED_REVISION,
)
from ghostlab_mcp.shape_rules import quoted
from ghostlab_mcp.stateless.requirements import UNKNOWN_REVISION, Requirement

_MOST_SHOWN = 3


class _Breach(NamedTuple):
    kind: Kind
    severity: Severity
    outcome: str
    """It completes "a request ..."."""


def is_down(exchange: Exchange, is_http: bool) -> bool:
    """Over HTTP, a dropped connection leaves the server up."""
    return exchange.failure is not None and exchange.failure.kind == ("unreachable" if is_http else "crashed")


def _breach(requirement: Requirement, exchange: Exchange, is_http: bool) -> _Breach | None:
    failure, result = exchange.failure, exchange.result
    own = requirement.kind and (requirement.kind, requirement.severity or requirement.kind.severity)
    if exchange.lacks_credential:
        return None
    if failure and failure.kind in ("crashed", "unreachable"):
        severity: Severity = "error" if is_down(exchange, is_http) else "warning"
        return _Breach(WRONG_REFUSAL, severity, f"got no reply ({failure.detail})")
    if requirement.is_sound:
        is_refused = as_object(exchange.error).get("code") == requirement.code or (failure and failure.status == 400)
        return _Breach(*own, "was refused") if own and is_refused else None
    if failure and failure.kind == "timeout":
        return _Breach(WRONG_REFUSAL, "warning", "got no reply in time")
    if result is not None and not result.get("isError"):
        return _Breach(*own, "was served") if own and requirement.is_at_fault(result) else None
    problem = _flaw_in_refusal(requirement, exchange)
    return _Breach(WRONG_REFUSAL, "warning", problem) if problem else None


def _flaw_in_refusal(requirement: Requirement, exchange: Exchange) -> str:
    error = as_object(exchange.error)
    is_about_a_header = HEADER_MISMATCH in (requirement.code, requirement.other_code)
    if is_about_a_header and not error and 400 <= (exchange.status or 0) < 500:
        return ""  # A gateway that checks the headers owes only an error status.
    owed, got = [], []
    if requirement.status and exchange.status not in (None, requirement.status):
        owed, got = [f"HTTP {requirement.status}"], [f"HTTP {exchange.status}"]
    if requirement.code and error.get("code") not in (requirement.code, requirement.other_code or requirement.code):
        owed.append(f"error {requirement.code}")
        got.append(f"error {quoted(error.get('code'))}" if error else "no JSON-RPC error")
    if owed:
        return f"got {' and '.join(got)}, not {' and '.join(owed)}"
    data = object_at(error, "data")
    names_versions = STATELESS_REVISION in list_at(data, "supported") and data.get("requested") == UNKNOWN_REVISION
    if requirement.code == UNSUPPORTED_REVISION and not names_versions:
        return "got an error whose `data` lacks the right `supported` and `requested`"
    owes_id = requirement.code not in (None, HEADER_MISMATCH)  # Headers may be checked before the body is read.
    if owes_id and as_object(exchange.response).get("id") != exchange.request["id"]:
        return "got an error without the request's id"
    return ""


def summed_up(replies: Iterable[tuple[Requirement, Exchange]], is_http: bool) -> Iterable[Finding]:
    """One finding for each kind and severity, since one missing check in a server breaks many requirements."""
    groups = defaultdict(list)
    for requirement, exchange in replies:
        if breach := _breach(requirement, exchange, is_http):
            groups[breach.kind, breach.severity].append((requirement, exchange, breach.outcome))
    for (kind, severity), group in groups.items():
        by_outcome = defaultdict(list)
        for requirement, _, outcome in group:
            by_outcome[outcome].append(requirement.what)
        message = " ".join(
            f"A request {', or '.join(whats)}{',' * (len(whats) > 1)} {outcome}."
            for outcome, whats in by_outcome.items()
        )
        names = [requirement.name for requirement, _, _ in group]
        frames = [frame for _, exchange, _ in group[:_MOST_SHOWN] for frame in _frames(exchange)]
        yield kind.at("server", message, severity=severity, frames=frames, referenced=names[0], requirements=names)


def _frames(exchange: Exchange) -> list[JsonObject]:
    if exchange.status is None:
        return exchange.frames
    request = {"http": "POST", "headers": dict(exchange.headers), "body": exchange.request}
    return [sent(request), received({"status": exchange.status, "body": exchange.response})]
