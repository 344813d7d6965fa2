"""The pinned binaries through the command line, as a user would name them."""

import json

import pytest

from ghostlab_models.scripted import ModelCall, ModelReply, follow_directives
from support.agents import runtime_of
from support.conversations import ADD_RICE, GET_RICE, directive, events_in, scenario, target, write, write_dataset
from support.judges import fair_judge

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]


def program(backend):
    return runtime_of(backend)[f"{backend}_bin"]


def every_part(request):
    if request.model == "judge":
        return fair_judge(request)
    if request.model == "user":
        return "REHEARSAL_DONE" if len(request.texts_of("assistant")) else "And how much is there now?"
    if request.tool_results:
        return f"The pantry says: {request.tool_results[-1]}"
    call = GET_RICE if "how much is there now" in request.prompt else ADD_RICE
    return ModelReply(calls=[ModelCall(call["tool"], call["arguments"])])


def test_one_cli_plays_agent_user_and_judge(cli, scripted, tmp_path, backend):
    scripted.script = every_part
    write_dataset(tmp_path / "dataset", [scenario("Add a kilo of rice.", success_criteria=["Adds the rice"])])
    write(tmp_path / "target.json", target())
    for role in ("agent", "user"):
        write(tmp_path / f"{role}.json", {"kind": "runtime", "runtime": runtime_of(backend, model=role)})
    done = cli(
        *("run-dataset", "--dataset", "dataset", "--target", "target.json", "--sandbox", "bubblewrap", "--json"),
        *("--aut-runner", "agent.json", "--user-runner", "user.json", "--evaluate", "--model", f"{backend}:judge"),
        env=scripted.env | {f"GHOSTLAB_{backend.upper()}_BIN": program(backend)},
        timeout=800,
    )
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert [(row["status"], row["verdict"], row["turns"]) for row in summary["results"]] == [("completed", "pass", 2)]
    assert {role: summary["usage"][role]["requests"] for role in ("agent", "user")} == {"agent": 4, "user": 2}
    [folder] = tmp_path.glob("runs/*-rice")
    turns = [event["data"] for event in events_in(folder) if event["type"] == "aut_result"]
    assert [[call["tool"] for call in turn["tool_calls"]] for turn in turns] == [["stock_add"], ["stock_get"]]
    assert "3 kg" in turns[1]["output"]
    spans = [json.loads(line) for file in tmp_path.rglob("spans.jsonl") for line in file.read_text().splitlines()]
    assert len({span["trace_id"] for span in spans if span["name"] in ("chat agent", "chat user", "chat judge")}) == 1
    assert sum(span["name"] == "chat agent" for span in spans) == 4
    assert not any(turn.get("claimed_calls") for turn in turns)
    assert not any("stock_" in str(request.body) for request in scripted.requests if request.model == "user")


def test_as_a_generator(cli, scripted, tmp_path, backend):
    scripted.script = lambda request: {"personas": [{"name": "Hurried cook", "summary": "Has guests in an hour."}]}
    write(tmp_path / "capabilities.json", {"mcp": "pantry@1", "taxonomy": {"stock": ["stock_get"]}})
    done = cli(
        *("generate-personas", "--profile", "capabilities.json", "--n", "1", "--output-dir", "personas"),
        *("--llm-backend", backend, "--model", "scripted"),
        env=scripted.env | {f"GHOSTLAB_{backend.upper()}_BIN": program(backend)},
    )
    assert done.returncode == 0, done.stderr
    assert [json.loads(file.read_text())["name"] for file in tmp_path.glob("personas/**/*.json")] == ["Hurried cook"]


def test_exec_lets_codex_change_its_workspace(cli, scripted, tmp_path):
    scripted.script = follow_directives
    write(tmp_path / "agent.json", {"runtime": runtime_of("codex"), "workspace": "repo"})
    (tmp_path / "repo").mkdir()
    task = directive({"tool": "exec_command", "arguments": {"cmd": "echo rice > list.txt && cat list.txt | rev"}})
    done = cli("exec", "--agent", "agent.json", "--sandbox", "bubblewrap", task, env=scripted.env)
    assert (done.returncode, "ecir" in done.stdout) == (0, True), done.stdout + done.stderr


def test_copilot_finds_the_custom_agent_of_the_users_repository(cli, scripted, tmp_path):
    definition = tmp_path / ".github/agents/reviewer.agent.md"
    definition.parent.mkdir(parents=True)
    definition.write_text("---\ndescription: Reviews releases.\n---\nAlways check the changelog.\n")
    write(tmp_path / "agent.json", {"runtime": runtime_of("copilot", agent="reviewer")})
    done = cli("exec", "--agent", "agent.json", "--sandbox", "bubblewrap", "[[say Ship it]]", env=scripted.env)
    assert done.stdout.strip() == "Ship it", done.stderr
    assert "Always check the changelog." in scripted.requests[0].text
