"""Faults that people who build MCP servers have reported in public, each through the default plan."""

import pytest

from support.checks import check, depot
from support.targets import listening, remote_target, server_command, stdio_target

pytestmark = pytest.mark.usefixtures("unhurried")

TEXT = {"type": "string", "description": "Any text."}


def tool(name="get_route", **schema):
    description = "Gives the route that a parcel takes."
    return {"name": name, "description": description, "inputSchema": {"type": "object"} | schema}


@pytest.mark.parametrize(
    ("definition", "kind"),
    [
        (
            tool(anyOf=[{"required": ["a"]}, {"required": ["b"]}], properties={"a": TEXT, "b": TEXT}),
            "top_level_combinator",
        ),
        (
            tool(properties={"by": {"type": "object", "properties": {"stops": {"type": "array"}}}}),
            "array_without_items",
        ),
        (tool("list_parcels_that_missed_their_van_by_week_and_by_driver"), "tool_name_too_long"),
        (tool("routes.get"), "unsupported_tool_name"),
        (tool(properties={"weight[max]": TEXT}), "unsupported_property_name"),
    ],
)
async def test_a_definition_that_a_host_refuses_is_an_accusation(work, definition, kind):
    checked = await check(work, depot(extra_tool=definition), only="smoke-discovery")
    assert checked.finding(kind).severity != "info"
    assert checked.finding(kind).tool == definition["name"]


async def test_a_reference_is_reported_with_the_host_that_loses_it(work):
    definition = tool(properties={"via": {"$ref": "#/$defs/Stop"}}, **{"$defs": {"Stop": TEXT}})
    checked = await check(work, depot(extra_tool=definition), only="smoke-discovery")
    assert "Gemini" in checked.finding("host_unfriendly_schema").message


async def test_stray_text_during_one_call_is_shown_and_the_run_goes_on(work):
    checked = await check(work, depot("noisy_call"), only="smoke-")
    assert checked.failed == ["smoke-call-get-depot"]
    assert "depot ready" in checked.finding("stdout_noise").message


async def test_a_banner_is_shown(work):
    checked = await check(work, stdio_target(server_command("frames", banner="depot ready\n")), only="smoke-discovery")
    assert "depot ready" in checked.finding("stdout_noise").message


async def test_a_cursor_that_never_advances_ends_and_doubles_no_tool(work):
    checked = await check(work, depot("stuck_cursor"), only="smoke-discovery")
    assert {kind for kind, _ in checked.accusations} == {"cursor_loop"}
    assert checked.contract.counts.tools == 7


async def test_an_empty_cursor_with_a_page_behind_it_is_followed_and_reported(work):
    pages = {"first": {"result": {"tools": [tool()], "nextCursor": ""}}, "": {"result": {"tools": [tool("get_van")]}}}
    checked = await check(work, stdio_target(server_command("frames", pages=pages)), only="smoke-discovery")
    assert checked.contract.counts.tools == 2
    assert checked.finding("empty_cursor")


@pytest.mark.parametrize(
    ("trait", "kind"),
    [
        ("text_only", "missing_structured_content"),
        ("null_when_empty", "output_breaks_schema"),
        ("structured_errors", "error_breaks_schema"),
    ],
)
async def test_a_result_that_disagrees_with_its_schema_fails(work, trait, kind):
    checked = await check(work, depot(trait), only="find-parcels")
    assert checked.accusations == {(kind, "tool:find_parcels")}


@pytest.mark.parametrize(("status", "is_a_fault"), [(400, True), (404, False)])
async def test_an_expired_session_must_get_404(work, status, is_a_fault):
    with listening(server_command("frames", "--http", expired=status)) as origin:
        checked = await check(work, remote_target(f"{origin}/mcp"), only="conformance")
    assert (("session_expiry_mishandled", "server") in checked.accusations) == is_a_fault
