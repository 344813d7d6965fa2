"""A server is `ready` only if it also works for a client that opens with `server/discover`."""

import pytest
from mcp import StdioServerParameters

from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from support.checks import check
from support.official_clients import python_objection
from support.targets import listening, remote_target, server_command, stdio_target

BROKEN = {"error": {"code": -32603, "message": "There is no session"}}
BAD_HEADER = {"type": "object", "properties": {"page": {"type": "number", "x-mcp-header": "Page"}}}
NOT_FOUND = {"error": {"code": -32601, "message": "Method not found"}}


def kiosk(*rules, http=False):
    return server_command("kiosk", *["--http"] * http, rules=rules)


def stateless(method, **effect):
    return {"era": "stateless", "method": method, **effect}


def errors(checked):
    return {(finding.kind, finding.place) for finding in checked.findings if finding.severity == "error"}


@pytest.mark.parametrize(
    ("rule", "kind", "place"),
    [
        (stateless("tools/list", add={"cacheScope": "global"}), "malformed_result", "server"),
        (stateless("tools/list", add={"tools": []}), "fails_without_handshake", "server"),
        (stateless("tools/list", reply=BROKEN), "list_failed", "server"),
        (stateless("tools/list", exit=True), "fails_without_handshake", "server"),
        (stateless("server/discover", exit=True), "fails_without_handshake", "server"),
        (stateless("resources/read", add={"ttlMs": "soon"}), "malformed_result", "resource:kiosk://hours"),
        (stateless("prompts/get", reply=BROKEN), "fails_without_handshake", "prompt:sum_up"),
    ],
)
async def test_a_fault_of_the_stateless_revision_alone_is_an_error(work, rule, kind, place):
    checked = await check(work, stdio_target(kiosk(rule)))

    assert checked.failed == ["edge-conformance"]
    assert (kind, place) in errors(checked)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (stateless("tools/call", name="get_headline", reply=BROKEN), ("fails_without_handshake", "tool:get_headline")),
        (stateless("server/discover", exit=True), ("fails_without_handshake", "server")),
        (stateless("server/discover", add={"supportedVersions": "2026-07-28"}), ("malformed_result", "server")),
    ],
)
async def test_the_case_finds_it_when_it_runs_alone(work, rule, expected):
    assert errors(await check(work, stdio_target(kiosk(rule)), only="conformance")) == {expected}


@pytest.mark.parametrize(("rules", "is_refused"), [([], False), ([stateless("server/discover", exit=True)], True)])
async def test_the_default_python_client_opens_with_discover(rules, is_refused):
    program, *arguments = kiosk(*rules)
    said = await python_objection(StdioServerParameters(command=program, args=arguments), "tools/list")
    assert bool(said) == is_refused


@pytest.mark.parametrize(
    ("rules", "revisions"),
    [
        ([], "2025-11-25 and 2026-07-28 over"),
        ([stateless("tools/call", name="get_headline", ask=True)], "2025-11-25 and 2026-07-28 over"),
        ([stateless("server/discover", reply=NOT_FOUND)], "2025-11-25 over"),
        ([stateless("server/discover", add={"supportedVersions": ["2025-11-25"]})], "2025-11-25 over"),
    ],
)
async def test_sound_servers_of_one_era_or_both(work, rules, revisions):
    checked = await check(work, stdio_target(kiosk(*rules)), only="conformance")

    assert checked.accusations == set()
    assert revisions in checked.rows["edge-conformance"].detail


async def test_a_header_that_only_the_stateless_revision_forbids(work):
    tool = {"name": "get_headline", "description": "Gives it.", "inputSchema": BAD_HEADER}
    checked = await check(work, stdio_target(kiosk({"method": "tools/list", "add": {"tools": [tool]}})), only="conform")

    assert errors(checked) == {("invalid_schema", "tool:get_headline")}
    assert checked.failed == ["edge-conformance"]


@pytest.mark.parametrize(("backend", "is_repeated"), [("auto", True), ("local", False)])
async def test_a_write_is_repeated_only_in_a_sealed_sandbox(work, backend, is_repeated):
    tool = {"name": "get_headline", "description": "Gives it.", "inputSchema": {"type": "object"}}
    rules = [{"method": "tools/list", "add": {"tools": [tool]}}, stateless("tools/call", name=tool["name"], exit=True)]
    access = {"sandbox": SandboxConfig(backend=backend), "approvals": Approvals(destructive=True)}

    checked = await check(work, stdio_target(kiosk(*rules)), only="conformance", **access)

    assert errors(checked) == ({("fails_without_handshake", "tool:get_headline")} if is_repeated else set())


async def test_a_call_that_needs_the_data_of_the_first_process_is_not_blamed(work):
    only_later = {"method": "tools/call", "name": "get_headline"}
    refusal = {"result": {"content": [{"type": "text", "text": "No paper has come yet."}], "isError": True}}
    checked = await check(work, stdio_target(kiosk(only_later | {"after": 1}, only_later | {"reply": refusal})))

    assert "fails_without_handshake" not in {finding.kind for finding in checked.findings}


@pytest.mark.parametrize(
    ("revision", "expected"), [(None, {("fails_without_handshake", "tool:get_headline")}), ("2025-11-25", set())]
)
async def test_both_eras_at_a_url_unless_the_user_chose_one(work, revision, expected):
    with listening(kiosk(stateless("tools/call", name="get_headline", reply=BROKEN), http=True)) as origin:
        assert errors(await check(work, remote_target(f"{origin}/mcp", revision=revision))) == expected


def test_a_fault_that_the_early_process_shows_reaches_the_verdict(cli):
    done = cli("check", "--", *kiosk(stateless("tools/call", name="get_headline", add={"resultType": "done"})))

    assert (done.returncode, "In 2026-07-28: In the result of tools/call, resultType" in done.stdout) == (1, True), done
