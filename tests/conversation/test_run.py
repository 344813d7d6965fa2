import json
import sys

import pytest

from support.conversations import (
    GET_RICE,
    PUPPET,
    SILENT,
    directive,
    events_in,
    scenario,
    script,
    target,
    write,
)
from support.programs import TIME_SERVER


@pytest.fixture
def run(cli, tmp_path):
    def run(*flags, agent=None, story=None, server=None, env=None):
        files = {
            "target": server or target(),
            "scenario": story or scenario(),
            "aut-runner": agent,
            "user-runner": SILENT,
        }
        named = [f"--{flag}={write(tmp_path / f'{flag}.json', data)}" for flag, data in files.items() if data]
        return cli("run", *named, *flags, env=env)

    return run


def test_a_run_on_the_time_server_leaves_ghostlabs_files(any_cli, tmp_path):
    call = {
        "tool": "convert_time",
        "arguments": {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"},
    }
    write(tmp_path / "target.json", {"mcpServers": {"time": {"command": TIME_SERVER}}})
    write(
        tmp_path / "scenario.json", scenario(directive(call), max_turns=1, expected_outcome={"must_include": ["21:00"]})
    )
    write(tmp_path / "aut.json", PUPPET)
    done = any_cli("--target", "target.json", "--scenario", "scenario.json", "--aut-runner", "aut.json")
    assert done.returncode == 0, done.stderr
    [folder] = tmp_path.glob("runs/*Z-time-rice")
    names = {"events.jsonl", "report.md", "target.mcp.json", "artifacts.json", "verdict.json", "spans.jsonl"}
    assert names <= {path.name for path in folder.iterdir()}
    events = {event["type"]: event["data"] for event in events_in(folder)}
    assert list(events)[:7] == [
        *("run_started", "user_message", "aut_prompt", "aut_result"),
        *("user_emulator_prompt", "user_emulator_result", "run_finished"),
    ]
    assert events["run_finished"]["tool_call_summary"]["by_tool"] == {"time/convert_time": 1}
    assert json.loads((folder / "verdict.json").read_text())["verdict"] == "pass"


def test_a_crashed_agent_fails_the_command(run):
    done = run(agent=PUPPET, story=scenario("[[die out of cheese]]"))
    assert (done.returncode, "out of cheese" in done.stderr, "aut_failed" in done.stdout) == (1, True, True)


def test_a_command_with_no_kind_is_refused(run):
    done = run(agent={"command": ["true"]})
    assert (done.returncode, "aut-runner.json" in done.stderr, '"kind": "process"' in done.stderr) == (2, True, True)


def test_a_model_that_nothing_would_use_is_refused(run):
    done = run("--model", "openai:m", agent=script(GET_RICE))
    assert (done.returncode, "Nothing in this run would use --model" in done.stderr) == (2, True)


def test_a_cost_limit_that_could_not_be_kept_is_refused(run):
    done = run("--max-cost=1", agent={"kind": "process", "command": ["codex", "exec"], "parser": "codex-json"})
    assert (done.returncode, "--max-cost cannot tell what codex spends" in done.stderr) == (2, True)


def test_secrets_reach_their_own_process_and_no_file(run, tmp_path):
    secrets = {"DB_TOKEN": "tok-5f2a9c71", "AGENT_KEY": "key-0b7e4d13"}
    server = target(["sh", "-c", 'echo "no entry for $DB" >&2'], env={"DB": "${DB_TOKEN}"})
    story = scenario(f"[[sh echo $KEY ${{#KEY}} [$DB$DB_TOKEN]; true]] {directive(GET_RICE)}")
    done = run(agent=PUPPET | {"env": {"KEY": "$AGENT_KEY"}}, story=story, server=server, env=secrets)
    assert "no entry for ${DB_TOKEN}" in done.stderr
    [folder] = tmp_path.glob("runs/*")
    assert "${AGENT_KEY} 12 []" in (folder / "report.md").read_text()
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(value.encode() in content for value in secrets.values() for content in stored)


def test_credentials_that_a_runner_writes_out_reach_no_result(run, tmp_path):
    env = {"MY_AUTH": "hush-1111", "AWS_ACCESS_KEY_ID": "hush-2222", "DB_URL": "postgres://me:hush-3333@db/x"}
    command = ["sh", "-c", "env; echo length ${#2}", "--api-key", "hush-4444", "${env:SAVED_KEY}"]
    done = run(agent={"kind": "process", "command": command, "env": env}, env={"SAVED_KEY": "hush-5555"})
    stored = "".join(path.read_text() for path in tmp_path.glob("runs/*/*.*"))
    assert "length 9" in stored
    assert ("MY_AUTH=${MY_AUTH}" in stored, "hush-" in stored + done.stdout) == (True, False)


def test_a_forgotten_agent_is_named_and_finishing_is_no_strict_pass(run):
    done = run("--strict")
    assert (done.returncode, "agent is a mock" in done.stderr, "nothing graded it" in done.stderr) == (1, True, True)


def test_a_job_lends_its_parts_its_prompts_and_its_folder(cli, tmp_path):
    spec = {
        "id": "kitchen",
        "target": target(),
        "hosts": [{"id": "aut", "kind": "process", "config_ref": "aut.json"}],
        "test": {"user_runner": SILENT},
        "prompts": {"aut": "On {target_id}: {user_message} {unknown}"},
    }
    write(tmp_path / "jobs/kitchen/job.yaml", spec)
    write(tmp_path / "jobs/kitchen/aut.json", {"command": [sys.executable, "-c", "print(input())"]})
    done = cli("run", "--job", "kitchen", "--scenario", write(tmp_path / "s.json", scenario("Hello")))
    assert (done.returncode, "On pantry: Hello {unknown}" in done.stdout) == (0, True), done.stderr
    assert len(list(tmp_path.glob("jobs/kitchen/runs/*/report.md"))) == 1
