"""`ghostlab_server`, which these tests get from the installed plugin as any project does."""

import json
import os
import sys
from dataclasses import replace

import pytest

import ghostlab
from ghostlab_discovery.handlers import call_tools
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_wire.v1.discovery import Access, CallToolsRequest
from support.jobs import write_spec
from support.targets import server_command, stdio_target

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture(params=["embedded", "nats"])
def lab_options(request):
    env = request.getfixturevalue("stack").env if request.param == "nats" else {}
    return {"gateway": env.get("GHOSTLAB_GATEWAY"), "token": env.get("GHOSTLAB_TOKEN")}


def test_a_server_keeps_its_state_and_shares_it_with_nothing(ghostlab_server, project, lab_options):
    first = ghostlab_server(server_command("tracker"), **lab_options)
    made = first.call("create_issue", title="Hello").data
    assert first.call("get_issue", {"issue_id": made["id"]}).data["title"] == "Hello"
    second = ghostlab_server(server_command("tracker"), **lab_options)
    assert "Hello" not in second.call("list_issues").text
    assert "Hello" in first.call("list_issues").text
    assert not list(project.iterdir())


async def test_a_refusal_is_a_result_in_an_async_test_too(ghostlab_server):
    server = ghostlab_server(server_command("depot"))
    refused, unknown = server.call("get_parcel", parcel_id="none"), server.call("no_such_tool")
    assert (refused.is_error, refused.text, refused.data) == (True, "Error: No such parcel.", None)
    assert (unknown.is_error, "Unknown tool" in unknown.text) == (True, True)


@pytest.mark.parametrize(
    ("trait", "tool", "arguments", "kind"),
    [
        ("dies_on_quote", "find_parcels", {"text": "'"}, "server_crashed"),
        ("dies_after_answering", "find_parcels", {"text": ""}, "server_crashed"),
        ("indexes_the_text", "find_parcels", {"text": ""}, "internal_error"),
        ("noisy_call", "get_depot", {}, "stdout_noise"),
    ],
)
def test_a_fault_fails_the_call_and_the_next_one_works(ghostlab_server, trait, tool, arguments, kind):
    server = ghostlab_server(server_command("depot", trait))
    with pytest.raises(ghostlab.ServerFaultError, match=f"(?s){kind} in .*Fix: "):
        server.call(tool, arguments)
    assert server.call("find_parcels", text="Ghent").data == {"towns": ["Ghent"]}


def test_a_fault_can_be_accepted_by_the_test_or_by_a_baseline(ghostlab_server, project):
    command = server_command("depot", "indexes_the_text")
    write_spec(project, command, review={"baseline": [{"kind": "internal_error", "reason": "Known."}]})
    for server in (ghostlab_server(command, accept=["internal_error"]), ghostlab_server(spec="ghostlab.yaml")):
        result = server.call("find_parcels", text="")
        assert (result.is_error, [finding.kind for finding in result.findings]) == (True, ["internal_error"])


def test_a_large_result_arrives_whole(ghostlab_server):
    server = ghostlab_server(server_command("depot", "floods"), accept=["large_result"])
    assert len(server.call("get_depot").data["floor_plan"]) == 400_000


def test_a_live_server_is_changed_only_with_approval(ghostlab_server, project):
    live, journal = {"sandbox": "local", "allow_tool": ["create_parcel"]}, project / "journal"
    server = ghostlab_server(server_command("depot", f"journal={journal}"), **live)
    made = server.call("create_parcel", town="Oulu").data
    with pytest.raises(ghostlab.UsageError, match="--allow-tool delete_parcel"):
        server.call("delete_parcel", parcel_id=made["parcel_id"])
    assert [json.loads(line)[0] for line in journal.read_text().splitlines()] == ["create_parcel"]
    with pytest.raises(ghostlab.UsageError, match="has stopped"):
        server.call("get_depot")


def test_a_secret_in_the_arguments_reaches_the_server(ghostlab_server, project):
    os.environ["DEPOT_KEY"] = key = 'k3y-"of"-the-depot'
    journal = project / "journal"
    server = ghostlab_server(server_command("depot", f"journal={journal}"), env=["DEPOT_KEY"], sandbox="local")
    server.call("find_parcels", text=key)
    assert json.loads(journal.read_text())[:2] == ["find_parcels", {"text": key}]


def test_a_server_that_does_not_start_says_why_with_none_of_our_frames(ghostlab_server):
    with pytest.raises(ghostlab.TargetError, match="can't open file") as raised:
        ghostlab_server([sys.executable, "missing.py"])
    assert [frame.path.name for frame in raised.traceback.filter(raised)] == ["test_server_fixture.py"]


@pytest.mark.parametrize(
    ("text", "structured", "data"),
    [
        ("[1, 2]", None, [1, 2]),
        ("plain words", None, None),
        ("7", {"result": 7}, 7),
        ('{"a": 1}', {"result": '{"a": 1}'}, {"a": 1}),
        ('{"result": 7}', {"result": 7}, {"result": 7}),
        ("A summary.", {"a": 1}, {"a": 1}),
    ],
)
def test_data_is_what_the_tool_returned(text, structured, data):
    assert ghostlab.ToolResult(text=text, is_error=False, raw={"structuredContent": structured}).data == data


async def test_a_replica_that_takes_over_does_not_make_the_calls_again(work):
    request = CallToolsRequest(access=Access(target=stdio_target(server_command("depot")), sandbox=SandboxConfig()))
    with pytest.raises(ghostlab.HarnessError, match="lost the server"):
        await call_tools.handle(replace(work, is_first_try=False), request)
