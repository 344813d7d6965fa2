"""`ghostlab pin` and `ghostlab replay`."""

import json
import subprocess

import pytest
import yaml

from ghostlab_discovery.sequences.carrying import as_exchange, linked_steps
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.steps import RecordedCall
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_mcp.steps.memory import filled, look_up
from ghostlab_wire.v1.discovery import Access, ReplayCallsRequest, ShrinkCallsRequest
from support.checks import depot
from support.conversations import scenario, script, write
from support.programs import GIT_SERVER, npm_bin
from support.targets import PATIENT


def recorded(tool, said, **arguments):
    text = said if isinstance(said, str) else json.dumps(said)
    return RecordedCall(tool=tool, arguments=arguments, result={"content": [{"type": "text", "text": text}]})


def pinned(folder):
    return [
        case
        for case in yaml.safe_load((folder / "test-plan.yaml").read_text())["cases"]
        if case["suite"] == "regression"
    ]


def write_spec(folder, command):
    write(
        folder / "ghostlab.yaml", {"id": "sample", "target": {"transport": "stdio", "connection": {"command": command}}}
    )


def converse(cli, folder, *calls):
    story = write(folder / "story.json", scenario(expected_outcome={"must_include": ["what it never says"]}))
    agent, user = write(folder / "agent.json", script(*calls)), write(folder / "user.json", {"kind": "script"})
    cli("run", "--job", "ghostlab.yaml", "--scenario", story, "--aut-runner", agent, "--user-runner", user)
    return next(folder.rglob("events.jsonl")).parent


@pytest.mark.parametrize(
    ("then", "now", "old_id", "new_id"),
    [
        ({"parcels": [{"id": "ab12"}]}, {"parcels": [{"id": "cd34"}]}, "ab12", "cd34"),
        ({"count": 7, "id": 7}, {"count": 7, "id": 9}, 7, 9),
        ("Committed with hash 4f2a9c1.", "Committed with hash 77b0e3d.", "4f2a9c1", "77b0e3d"),
        ("Booked 2 seats as ticket #31", "Booked 2 seats as ticket #108", 31, 108),
    ],
)
def test_an_id_is_carried_from_a_result_into_the_next_call(then, now, old_id, new_id):
    first, second = linked_steps([recorded("make", then), recorded("use", "", ids=[old_id], count=7)])
    saved = {name: look_up(at, as_exchange(recorded("make", now))) for name, at in first.save.items()}
    assert filled(second.arguments, saved) == {"ids": [new_id], "count": 7}


async def test_calls_shrink_to_the_fewest_that_fail_on_a_fresh_server(work):
    calls = [
        recorded("get_depot", {}),
        recorded("create_parcel", {"parcel_id": "0a1b2c3d"}, town="Bari"),
        recorded("create_parcel", {"parcel_id": "4e5f6a7b"}, town="Graz"),
        recorded("label_parcel", {}, parcel_id="4e5f6a7b", label="fragile"),
        recorded("label_parcel", {}, parcel_id="0a1b2c3d", label="heavy"),
        recorded("list_parcels", {}),
        recorded("label_parcel", {}, parcel_id="4e5f6a7b", label="urgent"),
        recorded("get_depot", {}),
    ]
    access = {"target": depot("random_ids", "second_label_breaks"), "timeout": PATIENT}
    shrunk = await work.call(
        ShrinkCallsRequest(access=Access(**access, sandbox=SandboxConfig()), calls=calls), key="sealed"
    )
    assert shrunk.finding.kind == "internal_error"
    assert [step.arguments for step in shrunk.steps] == [
        {"town": "Graz"},
        {"parcel_id": "{{parcel-id}}", "label": "fragile"},
        {"parcel_id": "{{parcel-id}}", "label": "urgent"},
    ]
    with pytest.raises(UsageError, match="--approve-mutations"):
        await work.call(
            ShrinkCallsRequest(access=Access(**access, sandbox=SandboxConfig(backend="local")), calls=calls), key="open"
        )


async def test_a_replay_shows_a_change_beside_fields_that_vary(work):
    then = {"name": "North Quay", "parcels": 3, "now": "2020-01-01T00:00:00+00:00", "ticket": "ab"}
    target = depot("renamed", "clocks_and_chance")
    request = ReplayCallsRequest(
        access=Access(target=target, sandbox=SandboxConfig(), timeout=PATIENT), calls=[recorded("get_depot", then)]
    )
    (call,) = (await work.call(request, key="replay")).calls
    assert call.changes[0] == '/name went from "North Quay" to "South Quay"'
    assert {"/now", "/ticket"} <= set(call.ignored)


def test_an_explored_failure_becomes_a_case_that_fails_until_the_fix(any_cli, tmp_path):
    cli = any_cli
    write_spec(tmp_path, depot("dies_on_quote", "random_ids").connection.argv)
    cli("check", "--suite", "smoke", "--suite", "edge")
    (run_dir,) = (tmp_path / ".ghostlab/check").iterdir()
    assert cli("pin", run_dir).returncode == 0
    assert "Already pinned" in cli("pin", run_dir, "edge-find-parcels-valid-input").stdout
    (case,) = pinned(tmp_path)
    assert case["execution"]["steps"] == [{"tool": "find_parcels", "arguments": {"text": "'"}, "expect": "answer"}]
    assert cli("check", "--suite", "regression").returncode == 1

    write_spec(tmp_path, depot("renamed", "random_ids").connection.argv)
    assert cli("check", "--suite", "regression").returncode == 0
    replayed = cli("replay", run_dir, "--json")
    changed = [call["tool"] for call in json.loads(replayed.stdout)["cases"]["protocol cases"] if call["changes"]]
    assert (replayed.returncode, set(changed)) == (1, {"get_depot"})
    assert "did not fail" in cli("pin", run_dir, "smoke-discovery").stderr
    assert "Name one, such as" in cli("replay", run_dir.parent).stderr


def test_on_server_memory_a_wrong_call_is_the_agents_fault(cli, tmp_path):
    write_spec(tmp_path, [npm_bin("mcp-server-memory")])
    person = {"name": "Ada", "entityType": "person", "observations": []}
    misspelt = {"entityName": "Adda", "contents": ["likes tea"]}
    calls = [("create_entities", {"entities": [person]}), ("add_observations", {"observations": [misspelt]})]
    run_dir = converse(cli, tmp_path, *({"tool": tool, "arguments": arguments} for tool, arguments in calls))
    assert "the agent is at fault" in cli("pin", run_dir).stdout
    assert pinned(tmp_path)[0]["execution"]["scenario"]["id"] == "rice"
    assert "0 of 2 results changed" in cli("replay", run_dir).stdout


def test_on_the_git_server_a_new_commit_hash_is_no_change_and_a_new_file_is(cli, tmp_path):
    repo = tmp_path / "repo"
    subprocess.run(["git", "init", "-q", repo], check=True)
    (repo / "a.txt").write_text("one")
    write_spec(tmp_path, [GIT_SERVER, "--repository", str(repo)])
    calls = [("git_add", {"files": ["a.txt"]}), ("git_commit", {"message": "First"}), ("git_status", {})]
    run_dir = converse(
        cli, tmp_path, *({"tool": tool, "arguments": {"repo_path": str(repo)} | more} for tool, more in calls)
    )
    (repo / "b.txt").write_text("two")
    (replayed,) = json.loads(cli("replay", run_dir, "--json").stdout)["cases"].values()
    assert [(bool(call["changes"]), bool(call["ignored"])) for call in replayed] == [
        (False, False),
        (False, True),
        (True, False),
    ]
