"""Each requirement of 2026-07-28, on a server that breaks it and keeps the others."""

import pytest

from ghostlab_formats.security.approvals import Approvals
from ghostlab_mcp.conformance import check_conformance
from ghostlab_mcp.exchange import NotServedError
from support.checks import check
from support.targets import kinds, listening, probing, remote_target, server_command, stdio_target

REVISION = "2026-07-28"
PAPER = {"type": "object", "properties": {"paper": {"type": "string", "x-mcp-header": "Paper"}}}
TOOL = {"name": "get_headline", "description": "Gives it.", "inputSchema": PAPER, "annotations": {"readOnlyHint": True}}
WITH_PAPER = {"method": "tools/list", "add": {"tools": [TOOL]}}
NO_HANDSHAKE = {"method": "initialize", "reply": {"error": {"code": -32601, "message": "No handshake here"}}}
CALLS = {"get_headline": {}}
TAGGED = {"_meta": {"io.modelcontextprotocol/subscriptionId": "$ID"}}


def error(code, **more):
    return {"error": {"code": code, "message": "No"} | more}


def declaring(**capabilities):
    return {
        "method": "server/discover",
        "add": {"capabilities": {"tools": {}, "resources": {}, "prompts": {}} | capabilities},
    }


async def findings_of(work, target, calls=CALLS, timeout=60):
    async with probing(work, target, timeout) as probe:
        await probe.inventory()
        return await check_conformance(probe, calls)


async def over_http(work, *rules, skips=(), revision=REVISION, calls=CALLS):
    with listening(server_command("kiosk", "--http", rules=[*rules, WITH_PAPER], skips=skips)) as origin:
        return await findings_of(work, remote_target(f"{origin}/mcp", revision=revision), calls)


async def over_stdio(work, *rules, skips=(), revision=REVISION, **options):
    return await findings_of(work, stdio_target(server_command("kiosk", rules=rules, skips=skips), revision), **options)


def broken(findings):
    return {f"{each.severity} {each.kind}": each.detail("requirements") for each in findings}


@pytest.mark.parametrize(
    ("skips", "expected"),
    [
        ([], {}),
        (["gateway"], {}),
        (["version"], {"error version_not_validated": ["unknown-version"]}),
        (["meta"], {"warning meta_not_validated": ["no-capabilities", "no-version", "no-meta"]}),
        (
            ["mcp-protocol-version", "version"],
            {"error version_not_validated": ["unknown-version"], "error header_not_validated": ["other-version"]},
        ),
        (
            ["mcp-method"],
            {
                "error header_not_validated": ["other-method"],
                "warning header_not_validated": ["method-in-capitals", "no-method"],
            },
        ),
        (
            ["mcp-name"],
            {"error header_not_validated": ["other-name", "garbled-name"], "warning header_not_validated": ["no-name"]},
        ),
        (
            ["mcp-param-paper"],
            {
                "error header_not_validated": ["other-param", "garbled-param"],
                "warning header_not_validated": ["no-param"],
            },
        ),
        (
            ["base64"],
            {"warning sound_request_refused": ["encoded-name"], "error sound_request_refused": ["encoded-param"]},
        ),
        (["clientInfo"], {"error sound_request_refused": ["no-client-info"]}),
        (["404"], {"warning wrong_refusal": ["unknown-method"]}),
        (["data"], {"warning wrong_refusal": ["unknown-version"]}),
    ],
    ids=str,
)
async def test_each_check_that_a_server_leaves_out(work, skips, expected):
    assert broken(await over_http(work, skips=skips)) == expected


@pytest.mark.parametrize(
    ("skipped", "said"), [("status", "got HTTP 200, not HTTP 400"), ("id", "without the request's id")]
)
async def test_a_refusal_in_the_wrong_form_is_a_warning(work, skipped, said):
    findings = await over_http(work, skips=[skipped])

    assert set(kinds(findings)) == {"warning wrong_refusal"}
    assert all(said in each.message for each in findings)


async def test_the_evidence_has_the_header_and_the_status(work):
    findings = await over_http(work, skips=["mcp-method"])

    request, reply = (frame["message"] for frame in findings[0].frames)
    assert (request["headers"], request["body"]["method"]) == ({"mcp-method": "resources/templates/list"}, "tools/list")
    assert reply["status"] == 200


@pytest.mark.parametrize(("rules", "expected"), [([], None), ([NO_HANDSHAKE], ["no-version-header"])])
async def test_only_a_server_without_a_handshake_needs_the_version_header(work, rules, expected):
    findings = await over_http(work, *rules, skips=["mcp-protocol-version"], revision=None if rules else REVISION)

    assert broken(findings).get("warning header_not_validated") == expected


async def test_a_resource_stands_in_where_no_tool_may_be_called(work):
    findings = await over_http(work, {"method": "tools/call", "status": 500}, skips=["mcp-name"], calls={})

    assert kinds(findings) == ["error header_not_validated", "warning header_not_validated"]
    assert findings[0].frames[0]["message"]["body"]["method"] == "resources/read"


async def test_a_write_on_a_live_target_is_never_a_probe(work):
    """Its one call is the approved smoke test. A second would end in HTTP 500."""
    write = {"method": "tools/list", "add": {"tools": [TOOL | {"annotations": {"readOnlyHint": False}}]}}
    stateless_call = {"method": "tools/call", "name": "get_headline", "era": "stateless", "status": 500}
    with listening(server_command("kiosk", "--http", rules=[write, stateless_call], skips="all")) as origin:
        access = {"approvals": Approvals(destructive=True), "fixtures": [{"tool": "get_headline", "arguments": {}}]}
        checked = await check(work, remote_target(f"{origin}/mcp"), **access)

    assert checked.rows["smoke-call-get-headline"].status == "pass"
    assert "edge-conformance" in checked.failed
    assert "HTTP 500" not in " ".join(each.message for each in checked.findings)
    assert not any("param" in name for each in checked.findings for name in each.detail("requirements") or [])


def test_a_server_that_validates_nothing_is_not_ready(cli):
    with listening(server_command("kiosk", "--http", skips="all")) as origin:
        done = cli("check", f"{origin}/mcp")

    assert (done.returncode, "header_not_validated" in done.stdout) == (1, True), done


@pytest.mark.parametrize(("status", "expected"), [(404, ["unknown-method"]), (403, None)])
async def test_a_bare_status_touches_no_other_requirement(work, status, expected):
    """A gateway may forbid what it does not know."""
    findings = await over_http(work, {"method": "ghostlab/no-such-method", "status": status})

    assert broken(findings) == ({"warning wrong_refusal": expected} if expected else {})


async def test_a_notification_is_taken_with_202(work):
    [finding] = await over_http(work, {"method": "notifications/ghostlab", "status": 200})

    assert finding.message == "A notification got HTTP 200, which is neither 202 nor an error."


async def test_silence_is_no_refusal(work):
    findings = await over_stdio(work, {"method": "resources/read", "reply": {}}, timeout=3)

    assert broken(findings) == {"warning wrong_refusal": ["unknown-resource"]}


async def test_a_server_that_dies_of_a_subscription_is_blamed_for_that_alone(work):
    findings = await over_stdio(
        work, declaring(tools={"listChanged": True}), {"method": "subscriptions/listen", "exit": True}
    )

    assert kinds(findings) == ["error subscription_mishandled"]


@pytest.mark.parametrize("status", [401, 429, 503])
async def test_a_lab_that_is_turned_away_has_tested_nothing(work, status):
    with pytest.raises(NotServedError, match=str(status)):
        await over_http(work, {"method": "tools/list", "after": 1, "status": status})


@pytest.mark.parametrize("status", [429, 503])
async def test_a_passing_rate_limit_neither_blames_nor_hides(work, status):
    limit = {"method": "tools/list", "after": 1, "times": 1, "status": status}
    findings = await over_http(work, limit, skips=["clientInfo", "mcp-method"])

    assert broken(findings) == {
        "error sound_request_refused": ["no-client-info"],
        "error header_not_validated": ["other-method"],
        "warning header_not_validated": ["method-in-capitals", "no-method"],
    }


async def test_a_request_that_alone_gets_502_is_the_servers_fault(work):
    findings = await over_http(work, {"method": "resources/read", "status": 502})

    assert broken(findings) == {"warning wrong_refusal": ["unknown-resource"]}


@pytest.mark.parametrize(
    ("code", "expected"), [(-32602, None), (-32603, ["unknown-task", "undeclared-tasks"]), (-32021, ["unknown-task"])]
)
async def test_an_unknown_task_of_a_client_without_tasks_may_be_refused_for_either(work, code, expected):
    refusal = {"method": "tasks/get", "reply": error(code, data={"requiredCapabilities": {"extensions": {}}})}
    findings = await over_stdio(work, declaring(extensions={"io.modelcontextprotocol/tasks": {}}), refusal)

    assert broken(findings).get("warning wrong_refusal") == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [([], {}), ([NO_HANDSHAKE], {"warning meta_not_validated": ["no-version", "no-meta"]})],
)
async def test_over_stdio_a_request_without_a_version_may_belong_to_the_handshake(work, rules, expected):
    findings = await over_stdio(work, *rules, skips="all", revision=None if rules else REVISION)

    assert broken(findings) == {
        "error version_not_validated": ["unknown-version"],
        "info meta_not_validated": ["no-capabilities"],
        **expected,
    }


@pytest.mark.parametrize(
    ("rule", "expected", "said"),
    [
        ({"method": "resources/read", "reply": error(-32002)}, "warning wrong_refusal", "replaces with -32602"),
        ({"method": "resources/read", "reply": error(-32603)}, "warning wrong_refusal", "not error -32602"),
        ({"method": "resources/read", "reply": error(-32050)}, "warning wrong_refusal", "reserved"),
        ({"method": "resources/read", "reply": error(-32021)}, "warning wrong_refusal", "requiredCapabilities"),
        ({"method": "resources/read", "reply": {"result": {"contents": []}}}, "error unknown_name_succeeds", "served"),
        ({"method": "resources/read", "exit": True}, "error wrong_refusal", "exited"),
        (
            {"method": "server/discover", "add": {"capabilities": {"tools": {}}}},
            "warning capability_not_declared",
            "prompts",
        ),
        (declaring(extensions={"mine": {}}), "warning malformed_result", "prefix"),
        (declaring(tools={"listChanged": True}), "warning capability_not_served", "subscriptions/listen"),
        (
            {"method": "tools/list", "send": [{"method": "notifications/message"}]},
            "warning unasked_message",
            "logLevel",
        ),
        (
            {"method": "tools/list", "send": [{"method": "notifications/cancelled"}]},
            "warning unasked_message",
            "cancelled",
        ),
        (
            {"method": "tools/list", "send": [{"method": "notifications/tools/list_changed"}]},
            "warning unasked_message",
            "nobody",
        ),
    ],
)
async def test_other_requirements(work, rule, expected, said):
    findings = await over_stdio(work, rule)

    assert set(kinds(findings)) == {expected}
    assert said in " ".join(each.message for each in findings)


async def test_pages_must_agree_on_who_may_cache_them(work):
    second = {"method": "prompts/list", "after": 1, "add": {"prompts": [{"name": "other"}], "cacheScope": "public"}}
    findings = await over_stdio(work, second, {"method": "prompts/list", "add": {"nextCursor": "2"}})

    assert [each.message for each in findings] == ["The pages of prompts/list differ in their cacheScope."]


def notice(name, **params):
    return {"method": f"notifications/{name}", "params": params}


ACKNOWLEDGED = notice("subscriptions/acknowledged", notifications={"toolsListChanged": True}, **TAGGED)


@pytest.mark.parametrize(
    ("messages", "said"),
    [
        ([ACKNOWLEDGED, notice("tools/list_changed", **TAGGED)], None),
        ([notice("tools/list_changed", **TAGGED), ACKNOWLEDGED], "before the acknowledgement"),
        ([ACKNOWLEDGED, notice("tools/list_changed")], "subscriptionId"),
        ([ACKNOWLEDGED, notice("prompts/list_changed", **TAGGED)], "not asked for"),
        ([notice("subscriptions/acknowledged", notifications={"promptsListChanged": True}, **TAGGED)], "promises"),
        ([{"id": "$ID", "result": {"resultType": "complete"}}], "not acknowledged"),
    ],
)
async def test_subscriptions(work, messages, said):
    listen = {"method": "subscriptions/listen", "send": messages, "reply": {}}
    findings = await over_stdio(work, declaring(tools={"listChanged": True}), listen)

    assert [(each.kind, said in each.message) for each in findings] == (
        [("subscription_mishandled", True)] if said else []
    )
