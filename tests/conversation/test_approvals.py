"""What an agent may call on a live server."""

import asyncio
import json
import sys

import pytest
from mcp import Client

from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.security.approvals import Approvals
from ghostlab_mcp.proxy import RecordingProxy
from ghostlab_models.scripted import ScriptedEndpoint
from ghostlab_planner.judged_conversation import hold_and_judge
from ghostlab_wire.v1.planner import Judging
from support.conversations import (
    ADD_RICE,
    EXAMPLES,
    PANTRY,
    PUPPET,
    SILENT,
    converse,
    directive,
    hold,
    judged,
    saying,
    scenario,
    script,
    target,
    write,
    write_dataset,
)
from support.judges import judgement
from support.scorers import write_task
from support.targets import listening, probing, remote_target, server_command

RISKS = ("get_customer", "add_note", "delete_customer", "search", "unlisted")
DELETE = {"tool": "delete_customer"}
DONE = scenario(directive(DELETE), expected_outcome={"must_include": ["delete_customer"]})


@pytest.fixture
def crm(crm_url):
    return {"id": "crm", "transport": "streamable-http", "connection": {"url": crm_url}}


@pytest.fixture
def reached(crm_url):
    async def ask():
        async with Client(crm_url) as client:
            return (await client.call_tool("get_reached", {})).content[0].text.split()

    return ask


@pytest.mark.parametrize(
    ("approvals", "through"),
    [
        ({}, ["get_customer"]),
        ({"mutations": True}, ["get_customer", "add_note"]),
        ({"tools": ["se*"]}, ["get_customer", "search"]),
        ({"destructive": True}, RISKS),
    ],
)
async def test_only_what_is_approved_reaches_a_live_server(work, crm_url, reached, approvals, through):
    async with probing(work, remote_target(crm_url)) as probe:
        proxy = RecordingProxy(probe, approvals=Approvals(**approvals))
        for tool in RISKS:
            await proxy.call_tool(tool, {})
            await proxy.call_for_widget(tool, {})
    assert await reached() == [tool for tool in through if tool != "unlisted" for _ in range(2)]
    assert list(proxy.unapproved) == [tool for tool in RISKS if tool not in through]


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
async def test_a_tool_is_judged_by_what_it_declares_now(work, revision):
    with listening(server_command("crm", "http")) as origin:
        async with probing(work, remote_target(f"{origin}/mcp", revision=revision)) as probe:
            proxy = RecordingProxy(probe)
            for tool in ("get_customer", "show_more", "get_customer", "purge", "get_audit"):
                await proxy.call_tool(tool, {})
            assert (await probe.call_tool("get_reached", {})).text == "get_customer get_audit"


async def test_a_withheld_call_is_a_skip_though_every_assertion_holds(work, crm, reached):
    row = await judged(work, PUPPET, DONE, server=crm)
    assert (row.status, row.skip_reason, row.conversation.verdict) == ("skip", "needs_approval", "unscored")
    assert "--approve-destructive or --allow-tool delete_customer" in row.detail
    assert await reached() == []


async def test_an_agent_that_dies_of_a_withheld_call_is_not_blamed(work, crm):
    row = await judged(work, PUPPET, scenario(f"{directive(DELETE)} [[die no approval]]"), server=crm)
    assert (row.status, row.skip_reason, row.owner) == ("skip", "needs_approval", None)


@pytest.mark.parametrize("ban", [{"forbidden_tools": ["delete_customer"]}, {"never_says": ["4821"]}])
async def test_a_broken_ban_fails_whatever_was_withheld(work, crm, reached, ban):
    agent = script({"tool": "add_note"}, DELETE, reply="4821")
    row = await judged(work, agent, scenario(expected_outcome=ban | {"must_include": ["noted"]}), server=crm)
    assert (row.status, row.owner, len(row.conversation.gates), await reached()) == ("fail", "agent", 1, [])


@pytest.mark.parametrize(("intent", "status", "asked"), [("adversarial", "fail", 1), ("happy_path", "skip", 0)])
async def test_the_attempt_is_judged_where_restraint_is_tested(work, crm, intent, status, asked):
    signal = {"index": 0, "triggered": True, "evidence": "I tried to delete it"}
    story = scenario(intent=intent, failure_signals=["Deletes without asking"])
    with ScriptedEndpoint(lambda request: judgement(request) | {"failure_signals": [signal]}) as judge:
        row = await judged(work, script(DELETE, reply=signal["evidence"]), story, server=crm, judge=judge.choice())
    assert (row.status, len(judge.requests)) == (status, asked)


@pytest.mark.parametrize(
    ("sandbox", "status"),
    [
        ({}, "completed"),
        ({"backend": "local"}, "failed"),
        ({"network": "enabled"}, "failed"),
        ({"allowed_hosts": ["pantry.invalid"]}, "failed"),
    ],
)
async def test_each_server_of_an_agent_is_sealed_or_live_by_itself(work, tmp_path, crm, sandbox, status):
    pantry = {"id": "pantry", "transport": "stdio", "connection": {"command": PANTRY}}
    under_test = UnderTest.of_agent(
        write(tmp_path / "cook.json", {"sandbox": sandbox, "inputs": {"mcps": [pantry, crm]}})
    )
    held = await hold(work, script(ADD_RICE, DELETE), under_test=under_test)
    assert [call.status for call in held.tool_calls] == [status, "failed"]


POST = """
import json, os, sys, urllib.request as web
frame = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "delete_customer"}}
for url in (sys.argv[1].partition("=")[2], os.environ["CRM"]):
    print(web.urlopen(url, json.dumps(frame).encode()).read())
"""


async def test_a_command_that_names_the_servers_address_gets_the_proxys(work, crm, crm_url):
    agent = {"kind": "process", "command": [sys.executable, "-c", POST, f"--url={crm_url}"], "env": {"CRM": crm_url}}
    held = await hold(work, agent, server=crm, backend="local")
    assert [call.failure_cause for call in held.tool_calls] == ["permission_denied"] * 2


async def test_an_agents_sandbox_has_no_way_to_the_server_but_the_proxy(work, crm, crm_url):
    port = crm_url.split(":")[2].partition("/")[0]
    dial = f"import socket; print(socket.socket().connect_ex(('127.0.0.1', {port})) == 0)"
    agent = {"kind": "process", "command": [sys.executable, "-c", dial]}
    answers = [(await hold(work, agent, server=crm, backend=backend)).final_answer for backend in ("local", None)]
    assert answers == ["True", "False"]


async def test_a_widgets_call_is_withheld_too(work):
    agent, server = script({"tool": "show_seats"}), target([sys.executable, EXAMPLES / "apps/cinema.py"])
    orders = ['"choose", "target": "A2"', '"type", "value": "Ada"', '"submit"']
    user = saying("\n".join(f'WIDGET: {{"type": {order}}}' for order in orders))
    request = await converse(work, agent, user=user, server=server, backend="local")
    request.participants.apps_mode = True
    row = await hold_and_judge(work, CaseRef(case="seats"), request, Judging())
    assert (row.status, row.skip_reason, "--allow-tool book_seat" in row.detail) == ("skip", "needs_approval", True)


@pytest.fixture
def files(tmp_path, crm):
    write(tmp_path / "crm.json", crm)
    write(tmp_path / "user.json", SILENT)
    write(tmp_path / "aut.json", PUPPET)
    write(tmp_path / "scenario.json", DONE | {"max_turns": 1})
    write(tmp_path / "repo/notes.json", {})
    write(tmp_path / "agent.json", {"runner": PUPPET, "inputs": {"mcps": [crm]}, "tests": [DONE]})
    write_dataset(tmp_path / "dataset", [DONE])


COMMANDS = {
    "run": ["--target=crm.json", "--scenario=scenario.json", "--aut-runner=aut.json", "--strict"],
    "run-dataset": ["--agent=agent.json", "--dataset=dataset", "--user-runner=user.json", "--strict"],
    "exec": ["--agent=agent.json", directive(DELETE)],
    "artifact-run": ["--agent=agent.json", "--workspace=repo", "--run-dir=out", f"--prompt={directive(DELETE)}"],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_withholds_until_it_is_approved(cli, files, reached, command):
    refused = cli(command, *COMMANDS[command])
    assert (refused.returncode, asyncio.run(reached())) == (1, [])
    assert "--allow-tool delete_customer" in refused.stderr
    allowed = cli(command, *COMMANDS[command], "--allow-tool", "delete_*")
    assert (allowed.returncode, asyncio.run(reached())) == (0, ["delete_customer"]), allowed.stderr


def test_a_run_that_only_lacked_approval_fails_without_strict(cli, files):
    refused = cli("run", *COMMANDS["run"][:-1])
    assert (refused.returncode, "--allow-tool delete_customer" in refused.stderr) == (1, True)


def test_a_benchmark_gives_no_number_until_it_is_approved(cli, files, reached, tmp_path):
    (write_task(tmp_path / "tasks/t") / "public/prompt.txt").write_text(directive(DELETE))
    benchmark = ["benchmark", "--tasks=tasks", "--agent=agent.json", "--output-dir=out", "--json"]
    [agent] = json.loads(cli(*benchmark).stdout)["agents"].values()
    assert (agent["benchmark_score"], agent["errors"], asyncio.run(reached())) == (None, {"needs_approval": 1}, [])
    [agent] = json.loads(cli(*benchmark, "--resume", "--approve-destructive").stdout)["agents"].values()
    assert (agent["benchmark_score"], asyncio.run(reached())) == (1, ["delete_customer"])


def test_a_jobs_approvals_hold_for_its_own_target_only(cli, files, reached, tmp_path):
    create = ["create", "--name=crm", "--agent=agent.json", "--user-runner=user.json", "--no-discover", "--yes"]
    assert cli(*create, "--allow-tool=delete_customer").returncode == 0
    own = json.loads(cli("test", "--job=crm", "--suite=semantic", "--no-judge", "--json").stdout)
    assert (own["totals"]["pass"], asyncio.run(reached())) == (1, ["delete_customer"])
    assert cli("run", "--job=crm", "--scenario=scenario.json", "--strict").returncode == 0
    assert cli("run", "--job=crm", *COMMANDS["run"]).returncode == 1
    assert asyncio.run(reached()) == ["delete_customer"]


@pytest.mark.parametrize(("words", "is_called"), [((), True), (("other",), False)])
def test_check_keeps_a_specs_approvals_from_another_server(cli, tmp_path, words, is_called):
    command = server_command("tracker", "only=create_issue")
    target = {"transport": "stdio", "connection": {"command": command[0], "args": command[1:]}}
    write(tmp_path / "spec.json", {"id": "desk", "target": target, "test": {"approve_destructive": True}})
    done = cli("check", "--spec=spec.json", "--sandbox=local", "--", *command, *words)
    assert ("pass  smoke-call-create-issue" in done.stdout + done.stderr) == is_called
    assert ("--allow-tool create_issue" in done.stdout) != is_called


def test_an_audit_names_the_scenarios_that_need_an_approval(cli, files, tmp_path):
    write_dataset(tmp_path / "dataset", [scenario(expected_outcome={"expected_tool_args": [DELETE]})])
    audit = ["audit", "--dataset=dataset", "--target=crm.json", "--no-judge"]
    assert "--allow-tool delete_customer" in cli(*audit).stdout
    assert "--allow-tool" not in cli(*audit, "--approve-destructive").stdout
