"""A part of `conformance`: a server that was given a credential is tried with none, and with a wrong one."""

from collections.abc import Iterator

from ghostlab_discovery.cases.context import CaseContext
from ghostlab_discovery.protection.credentials import Strangers, strangers_for
from ghostlab_discovery.protection.enforcement import (
    Enforcement,
    Read,
    confirm_taken,
    is_refused,
    try_after_handshake,
    try_stateless,
    try_strangers,
    visit,
)
from ghostlab_discovery.protection.metadata import check_metadata, metadata_url_in
from ghostlab_formats.checks.finding_kinds.auth import AUTH_CHALLENGE_WRONG
from ghostlab_formats.checks.finding_kinds.publishing import NEEDS_FIXED_KEY
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.parsing.loose_json import text_at
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.permission import declared_effect
from ghostlab_mcp.probe import Probe

_MOST_TOOLS = 20
_MOST_RESOURCES = 2


async def check_protection(context: CaseContext, *, has_both_eras: bool) -> bool:
    """Whether the server has a credential to try. It comes last, since a server may lock out who fails too often."""
    server, probe = context.server, context.server.probe
    token = probe.login.token.value if probe.login else ""
    if (strangers := strangers_for(probe.target.connection, token)) is None:
        return False
    reads = await _working_reads(context)
    found = await try_strangers(probe, strangers, reads)
    challenges = [reply.failure.challenge for reply in [*found.with_none, *found.with_wrong] if reply.failure]
    challenge = next(filter(metadata_url_in, challenges), "")
    url, check_url = strangers.with_none.url, server.work.settings.check_url
    oauth = await check_metadata(url, challenge, check_url, has_login=bool(token))
    found.finding = found.finding or await confirm_taken(probe, strangers, found, uses_oauth=oauth.uses_oauth)
    if found.guarded and not found.finding and has_both_eras:
        found.finding = await try_stateless(probe, strangers, found.guarded)
    if found.guarded and not found.finding:
        found.finding = await try_after_handshake(probe, strangers, found.guarded, uses_oauth=oauth.uses_oauth)
    refusals = _crashes(found)
    if oauth.uses_oauth:
        refusals = _challenge_faults(found, blocks_login=await _blocks_login(probe, strangers, reads[0], found))
    for finding in [*filter(None, [found.finding]), *refusals, *oauth.findings]:
        context.trials.report(finding)
    if found.guarded and not oauth.uses_oauth:
        context.trials.report(NEEDS_FIXED_KEY.at("server", "It needs a fixed key, and offers no OAuth login."))
    return True


async def _working_reads(context: CaseContext) -> list[Read]:
    """Whatever was approved, only tools that declare that they read. A server that lets anyone in must not write."""
    server = context.server
    tools = [tool for tool in server.tools.values() if declared_effect(tool.definition) == "reads"]
    calls = [
        Read("tools/call", {"name": tool.name, "arguments": server.working[tool.name]}, tool.reaches_out)
        for tool in tools
        if tool.name in server.working
    ]
    reads = [Read(server.probe.server.first_list, {}), *calls[:_MOST_TOOLS]]
    for resource in server.inventory.resources[:_MOST_RESOURCES]:
        read = Read("resources/read", {"uri": text_at(resource, "uri")})
        reads += [read] * (await server.probe.request(read.method, read.params)).succeeded
    return reads


async def _blocks_login(probe: Probe, strangers: Strangers, first: Read, found: Enforcement) -> bool:
    """Whether a client with no token meets an HTTP error other than 401 at once, and again when it tries again."""
    failure = found.with_none[0].failure if found.with_none else None
    if failure is None or failure.status == 401:
        return False
    [again] = await visit(probe, strangers.with_none, [first])
    return again.failure is not None and again.failure.status == failure.status


def _challenge_faults(found: Enforcement, *, blocks_login: bool) -> Iterator[Finding]:
    for given, replies in (("no token", found.with_none), ("a wrong token", found.with_wrong)):
        refusals = list(filter(is_refused, replies))
        challenged = [reply.failure for reply in refusals if reply.failure and reply.failure.status == 401]
        if refusals and not challenged:
            is_an_error = blocks_login and replies is found.with_none
            message = f"{refusals[0].method} with {given} got {_answer_in(refusals[0])}, and not HTTP 401."
            yield AUTH_CHALLENGE_WRONG.at("server", message, severity="error" if is_an_error else "warning")
        elif challenged and "bearer" not in challenged[0].challenge.lower():
            yield AUTH_CHALLENGE_WRONG.at("server", f"The 401 for {given} has no `WWW-Authenticate: Bearer` header.")


def _crashes(found: Enforcement) -> Iterator[Finding]:
    for given, replies in (("no credential", found.with_none), ("a wrong credential", found.with_wrong)):
        if broken := next((each for each in replies if each.failure and each.failure.status == 500), None):
            message = f"{broken.method} with {given} got HTTP 500, which users take for an outage."
            yield AUTH_CHALLENGE_WRONG.at("server", message, fix="Answer 401.")


def _answer_in(refusal: Exchange) -> str:
    return f"HTTP {refusal.failure.status}" if refusal.failure else "an error inside HTTP 200"
