"""What the protocol lets a server refuse is never its fault, and what a credential hid is never a pass."""

import json

import pytest

from support.checks import check
from support.targets import listening, probing, remote_target, server_command, stdio_target


def kiosk(*rules, http=False):
    return server_command("kiosk", *["--http"] * http, rules=rules)


def error(code):
    return {"reply": {"error": {"code": code, "message": "Not now"}}}


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
async def test_a_server_may_ask_again_and_again(work, revision):
    async with probing(work, stdio_target(kiosk({"method": "tools/call", "ask": True}), revision)) as probe:
        exchange = await probe.call_tool("get_headline", {})

        assert "needs an answer to elicitation/create" in exchange.why_not_served
        assert (await probe.request("tools/list")).succeeded
        assert (probe.starts, probe.take_findings()) == (1, [])


async def test_a_crash_has_no_excuse_and_neither_has_another_error(work):
    rules = [{"method": "tools/call", "exit": True}, {"method": "prompts/get", **error(-32603)}]
    async with probing(work, stdio_target(kiosk(*rules))) as probe:
        exchanges = [await probe.request("prompts/get", {"name": "sum_up"}), await probe.call_tool("get_headline", {})]

    assert [(each.succeeded, each.why_not_served) for each in exchanges] == [(False, "")] * 2


@pytest.mark.parametrize(
    "effect", [error(-32021), error(-32042), {"ask": True}, {"add": {"contents": []}}], ids=lambda effect: str(effect)
)
async def test_resources_and_prompts_that_need_more_than_the_lab_has(work, effect):
    names = {"resources/read": "kiosk://hours", "prompts/get": "sum_up"}
    rules = [{"method": method, "name": name, **effect} for method, name in names.items()]
    checked = await check(work, stdio_target(kiosk(*rules)), only="smoke")

    assert (checked.accusations, checked.rows["smoke-resources"].status) == (set(), "pass")
    assert checked.rows["smoke-prompts"].skip_reason == (None if "add" in effect else "not_applicable")


@pytest.mark.parametrize(
    ("rule", "advice"),
    [
        ({"method": "resources/read", "name": "kiosk://prices", "status": 403}, "--header"),
        ({"method": "resources/read", "status": 429}, "later"),
        ({"method": "prompts/list", "status": 403}, "--header"),
        ({"method": "tools/list", "status": 401}, "--header"),
        ({"method": "notifications/initialized", "status": 401}, "--header"),
        ({"method": "initialize", "status": 429}, "later"),
        # The token expires once discovery has ended, and in the middle of the cases.
        ({"after": 6, "status": 401}, "--header"),
        ({"after": 16, "status": 401}, "--header"),
    ],
)
def test_what_a_credential_or_a_rate_limit_hid_is_inconclusive(cli, rule, advice):
    with listening(kiosk(rule, http=True)) as origin:
        done = cli("check", "--json", f"{origin}/mcp")

    readiness = json.loads(done.stdout)
    assert (done.returncode, readiness["verdict"], readiness["findings"]) == (1, "inconclusive", []), done
    assert advice in done.stderr.partition("Verdict:")[2], done


async def test_a_list_that_fails_later_is_no_change_of_definitions(work):
    with listening(kiosk({"method": "tools/list", "after": 2, **error(-32603)}, http=True)) as origin:
        checked = await check(work, remote_target(f"{origin}/mcp"))

    assert "definition_changed" not in {finding.kind for finding in checked.findings}
    assert (checked.failed, checked.finding("list_failed").severity) == (["edge-conformance"], "error")
