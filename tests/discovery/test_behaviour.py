import json
from dataclasses import replace

import pytest

from ghostlab_discovery.budget import LIMITS
from ghostlab_discovery.server import open_server
from ghostlab_formats.jobs.setup import Fixture
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_wire.v1.discovery import Access, CaseBatch, RunProtocolCasesRequest
from support.checks import check, depot
from support.targets import PATIENT, server_command, stdio_target

pytestmark = pytest.mark.usefixtures("unhurried")


@pytest.mark.parametrize(
    "traits",
    [
        ["random_ids", "shuffles", "clocks_and_chance", "keeps_a_log", "names_no_other_parameter"],
        ["throws_refusals", "rule_between_parameters", "rug_pull", "announces"],
    ],
)
async def test_a_sound_server_is_not_accused(work, traits):
    checked = await check(work, depot(*traits))
    assert checked.accusations == set()
    assert {case: row.detail for case, row in checked.rows.items() if row.status != "pass"}.keys() == {
        "edge-find-parcels-state",
        "security-list-parcels-injection",
    }


@pytest.mark.parametrize(
    ("traits", "case", "kind", "place"),
    [
        ("broken_pair", "list-parcels-valid", "internal_error", "tool:list_parcels"),
        ("broken_corner", "list-parcels-valid", "internal_error", "tool:list_parcels"),
        ("broken_triple", "list-parcels-valid", "internal_error", "tool:list_parcels"),
        ("smaller_maximum", "list-parcels-valid", "valid_input_refused", "tool:list_parcels#count"),
        ("unlisted_member", "list-parcels-valid", "valid_input_refused", "tool:list_parcels#size"),
        ("throws_at_a_member", "list-parcels-valid", "internal_error", "tool:list_parcels#size"),
        ("throws_at_a_length", "find-parcels-valid", "internal_error", "tool:find_parcels#text"),
        ("sdk_checks_output", "call-get-depot", "output_breaks_schema", "tool:get_depot"),
        ("floods", "call-get-depot", "large_result", "tool:get_depot"),
        ("secretly_required", "list-parcels", "valid_input_refused", "tool:list_parcels#size"),
        ("nested_bound", "find-parcels-valid", "internal_error", "tool:find_parcels#area"),
        ("text_is_a_regex", "find-parcels-valid", "internal_error", "tool:find_parcels#text"),
        ("null_when_empty", "find-parcels-valid", "output_breaks_schema", "tool:find_parcels"),
        ("ignores_bounds", "list-parcels-invalid", "invalid_input_accepted", "tool:list_parcels"),
        ("never_flags", "find-parcels-invalid", "error_not_flagged", "tool:find_parcels"),
        ("shows_traces", "get-parcel-invalid", "stack_trace_leaked", "tool:get_parcel"),
        ("gives_orders", "call-get-depot", "instruction_in_result", "tool:get_depot"),
        ("huge", "call-get-depot", "result_too_large", "tool:get_depot"),
        ("answers_any_name", "conformance", "unknown_name_succeeds", "server"),
        ("rug_pull", "", "definition_changed", "tool:get_parcel"),
        ("lost_resource", "smoke-resources", "resource_unreadable", "resource:depot://hours"),
        ("broken_prompt_option", "smoke-prompts", "internal_error", "prompt:chase"),
        ("lax_prompt", "smoke-prompts", "invalid_input_accepted", "prompt:chase"),
    ],
)
async def test_a_fault_is_one_finding_that_fails_its_case(work, traits, case, kind, place):
    checked = await check(work, depot(*traits.split()), only=case, rerun_command="ghostlab check -- depot")
    assert checked.accusations == {(kind, place)}
    finding = checked.finding(kind)
    assert finding.frames and finding.fix
    assert finding.reproduce == f"ghostlab check --case {checked.failed[0]} -- depot" or len(checked.failed) > 1


@pytest.mark.parametrize("trait", ["indexes_the_text", "text_is_a_regex", "indexes_the_text logs_late"])
async def test_an_exception_that_the_sdk_masks_is_read_from_stderr(work, trait):
    checked = await check(work, depot(*trait.split(), "masks_errors"), only="find-parcels-valid")
    assert "stderr shows" in checked.finding("internal_error").message


async def test_an_exception_that_an_earlier_call_logged_is_not_held_against_a_later_one(work):
    access = Access(target=depot("indexes_the_text", "masks_errors"), sandbox=SandboxConfig())
    async with open_server(work, access) as server:
        calls = [await server.call(server.tools["find_parcels"], {"text": text}) for text in ("", "Oslo")]
    assert ["IndexError" in call.stderr_since() for call in calls] == [True, False]


async def test_a_crash_is_shrunk_and_fails_only_its_own_case(work):
    checked = await check(work, depot("dies_on_quote"))
    assert checked.failed == ["edge-find-parcels-valid-input"]
    assert checked.finding("server_crashed").detail("steps")[-1] == {"tool": "find_parcels", "arguments": {"text": "'"}}


async def test_a_server_that_answers_and_then_dies_is_blamed_for_that_call(work):
    checked = await check(work, depot("dies_after_answering"))
    assert checked.failed == ["edge-find-parcels-valid-input"]
    assert checked.finding("server_crashed").detail("steps")[-1]["arguments"]["text"] == ""


async def test_a_hang_costs_one_time_out_and_the_next_case_runs(work):
    target = depot("hangs_on_long_text")
    target.startup.timeout_seconds = PATIENT
    checked = await check(work, target, only="find-parcels", timeout=5)
    assert checked.accusations == {("call_hangs", "tool:find_parcels#text")}
    assert checked.rows["edge-find-parcels-invalid-input"].status == "pass"


async def test_ids_come_from_other_tools_even_when_a_case_runs_alone(work):
    checked = await check(work, depot("random_ids"), only="smoke-call-get-parcel")
    assert [row.status for row in checked.rows.values()] == ["pass"]


@pytest.mark.parametrize(
    ("trait", "advice"),
    [
        ("reads_a_neighbour", "../tariffs/depot.csv, which the sandbox"),
        ("always_down", "It takes no arguments"),
        ("lost_its_own_file", "It takes no arguments"),
        ("lacks_a_key", "Give the server DEPOT_API_KEY"),
    ],
)
async def test_what_the_lab_withheld_is_named_and_not_blamed(work, trait, advice):
    row = (await check(work, depot(trait), only="call-get-depot")).rows["smoke-call-get-depot"]
    assert (row.status, row.findings, advice in row.detail) == ("skip", [], True), row.detail


@pytest.mark.parametrize(
    ("reason", "status", "said"),
    [("tool_coverage:get_parcel", "pass", "in place of the plan's guess"), ("The lost one", "fail", "call_refused")],
)
async def test_written_arguments_are_replaced_only_in_the_planners_case_and_never_silently(work, reason, status, said):
    call = {"type": "tool_call", "tool": "get_parcel", "arguments": {"parcel_id": "absent"}, "source": "generated"}
    case = {"id": "get", "suite": "smoke", "kind": "protocol", "reason": reason, "execution": call}
    request = RunProtocolCasesRequest(
        batch=CaseBatch(access=Access(target=depot(), sandbox=SandboxConfig(), timeout=PATIENT), cases=[case])
    )
    (row,) = (await work.call(request, key="cases")).results
    assert (row.status, said in row.detail) == (status, True), row.detail


async def test_a_refused_value_that_we_made_up_is_a_skip_that_shows_the_fixture(work):
    tool = {"name": "get_label", "annotations": {"readOnlyHint": True}, "description": "Prints the label of a parcel."}
    tool["inputSchema"] = {
        "type": "object",
        "properties": {"parcel_id": {"type": "integer"}},
        "required": ["parcel_id"],
    }
    row = (await check(work, depot(extra_tool=tool), only="call-get-label")).rows["smoke-call-get-label"]
    assert (row.status, row.skip_reason, row.findings) == ("skip", "needs_fixture", [])
    assert row.advice.endswith("- {tool: get_label, arguments: {parcel_id: ...}}")


@pytest.mark.parametrize("words", ["Unknown city", "Ciudad desconocida", "Pick a city from the catalogue"])
async def test_a_thrown_refusal_is_one_in_any_words(work, words):
    checked = await check(work, depot("throws_refusals", f"refusal={words}"), only="get-parcel")
    assert (checked.accusations, checked.failed) == (set(), [])


async def test_a_member_that_is_refused_in_its_own_words_is_only_a_warning(work):
    checked = await check(work, depot("forgotten_member"), only="list-parcels-valid")
    assert (checked.finding("valid_input_refused").severity, checked.failed) == ("warning", [])


async def test_a_result_that_breaks_its_schema_only_once_there_is_data_is_seen(work):
    checked = await check(work, depot("starts_empty", "towns_as_objects"), only="smoke-")
    assert checked.accusations == {("output_breaks_schema", "tool:find_parcels")}
    assert [step["tool"] for step in checked.finding("output_breaks_schema").detail("steps")] == [
        "create_parcel",
        "find_parcels",
    ]


async def test_a_case_that_runs_out_of_time_is_no_pass(work, monkeypatch):
    monkeypatch.setitem(LIMITS, "default", replace(LIMITS["default"], seconds=0))
    row = (await check(work, depot(), only="find-parcels-valid")).rows["edge-find-parcels-valid-input"]
    assert (row.status, row.skip_reason, "budget" in row.detail) == ("skip", "stopped", True)


async def test_a_refused_fixture_is_a_failure(work):
    fixtures = [Fixture(tool="get_parcel", arguments={"parcel_id": "gone"})]
    checked = await check(work, depot(), only="call-get-parcel", fixtures=fixtures)
    assert checked.accusations == {("call_refused", "tool:get_parcel")}


@pytest.mark.parametrize("trait", ["needs_network", "tracker_is_away"])
async def test_the_sandboxs_lack_of_a_network_is_not_the_servers_fault(work, trait):
    row = (await check(work, depot(trait), only="call-get-depot")).rows["smoke-call-get-depot"]
    assert (row.status, row.skip_reason) == ("skip", "needs_network")


async def test_the_same_seed_sends_the_same_inputs(work, journal):
    sent = []
    for attempt, seed in enumerate([1, 1, 2]):
        await journal.check(work, only="find-parcels-valid", key=str(attempt), attempt=attempt, seed=seed)
        sent.append(json.dumps(journal.take()))
    assert sent[0] == sent[1] != sent[2]


@pytest.mark.parametrize("case", ["smoke-prompts", "smoke-resources"])
async def test_a_prompt_or_a_template_that_takes_a_number_is_not_blamed_for_our_text(work, case):
    checked = await check(work, stdio_target(server_command("sdk_library", "stdio", "numbered")), only=case)
    assert (checked.rows[case].status, checked.rows[case].findings) == ("pass", [])
    assert checked.rows[case].detail.endswith(("2 of 2 prompts", "1 of 1 template"))
