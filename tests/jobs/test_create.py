import json
import os
import shlex
import shutil

import pytest

from ghostlab_formats.parsing.reader import read_data
from ghostlab_models.scripted import ModelReply
from support.jobs import every_role, latest, read_json, statuses, write_json, write_target
from support.programs import ROOT
from support.targets import server_command

SMALL = ["--personas", 1, "--scenarios-per-persona", 1, "--model", "openai:scripted", "--yes"]
URL = "https://mcp.example.invalid/mcp"


@pytest.fixture
def skill(tmp_path):
    (tmp_path / "notes/scripts").mkdir(parents=True)
    (tmp_path / "notes/SKILL.md").write_text("---\nname: notes\ndescription: Takes notes\n---\nWrite it down.\n")
    (tmp_path / "notes/scripts/save.sh").write_text("cat > note.txt\n")
    return "notes"


def test_a_skill_goes_through_all_five_steps(ghostlab, model, skill, tmp_path):
    ended = ghostlab("create", "--name", "My Notes", "--skill", skill, *SMALL)

    assert ended.code == 0, ended.err
    assert [line[:5] for line in ended.out.splitlines() if line.startswith("[")] == [f"[{n}/5]" for n in range(1, 6)]
    assert list(statuses(tmp_path).values()) == ["pass"]
    assert read_json(latest(tmp_path, "test") / "readiness.json")["verdict"] == "ready"
    capabilities = read_data("jobs/my-notes/job.yaml")["capabilities"]
    assert (capabilities["scripts"], capabilities["requires_shell"]) == (["scripts/save.sh"], True)


def test_with_no_conversation_it_fails_and_resume_goes_on_from_there(ghostlab, model, skill, tmp_path):
    model.script = lambda request: ModelReply(status=401)
    failed = ghostlab("create", "--name", "j", "--skill", skill, *SMALL)
    assert (failed.code, "ghostlab create --name j --resume" in failed.err) == (1, True)

    model.script = lambda request: every_role(request) if request.schema_name else ModelReply(status=401)
    assert "No semantic or security conversation" in ghostlab("create", "--name", "j", "--resume").err

    model.script = every_role
    assert ghostlab("create", "--name", "j", "--resume").code == 0
    assert [len(list(tmp_path.glob(f"jobs/j/workspace/{stage}/*"))) for stage in ("discover", "generated", "test")] == [
        1
    ] * 3
    assert "takes the job as it is" in ghostlab("create", "--name", "j", "--resume", "--personas", 3).err


def test_an_agents_own_tests_run_with_no_discovery_and_no_model(ghostlab, tmp_path):
    write_target(tmp_path, server_command("depot"))
    agent = {
        "runner": {"kind": "script", "turns": [{"calls": [{"tool": "get_depot"}]}]},
        "inputs": {"mcps": [{"config_ref": "target.json"}]},
        "tests": [
            {"id": name, "goal": "Which depot?", "expected_outcome": {"must_include": [name]}}
            for name in ("north", "south")
        ],
    }
    write_json(tmp_path / "agent.json", agent)
    write_json(tmp_path / "user.json", {"kind": "script"})
    assert (
        ghostlab(*shlex.split("create -y --name j --agent agent.json --user-runner user.json --no-discover")).code == 0
    )

    ghostlab("test", "--job", "j", "--suite", "semantic", "--no-judge")

    assert statuses(tmp_path) == {"semantic-agent-north": "pass", "semantic-agent-south": "fail"}


def test_flags_go_on_top_of_an_agents_runtime(ghostlab, tmp_path):
    runtime = {"backend": "codex", "model": "old", "codex_sandbox": "workspace-write", "timeout_seconds": 77}
    write_json(tmp_path / "agent.json", {"runtime": runtime})
    ghostlab(*shlex.split("create -y --name j --agent agent.json --model new --no-discover"))
    assert read_json(tmp_path / "jobs/j/runners/aut.json")["runtime"].items() >= (runtime | {"model": "new"}).items()


@pytest.mark.parametrize(
    ("command", "flags", "expected"),
    [
        ("codex -m old exec -", "--model new", {"command": ["codex", "-m", "new", "exec", "-"]}),
        ("codex exec -", "--codex-sandbox read-only", {"command": ["codex", "--sandbox", "read-only", "exec", "-"]}),
        ("opencode run --model=old", "--model new", {"command": ["opencode", "run", "--model", "new"]}),
        ("my-agent", "--runner-timeout 5", {"command": ["my-agent"], "timeout_seconds": 5, "model": "openai:old"}),
        ("my-agent", "--model anthropic:new", {"command": ["my-agent"], "model": "anthropic:new"}),
    ],
)
def test_flags_go_on_top_of_an_agents_own_command_and_never_replace_it(ghostlab, tmp_path, command, flags, expected):
    runner = {"kind": "process", "command": command.split()} | ({"model": "openai:old"} if "my-" in command else {})
    write_json(tmp_path / "agent.json", {"runner": runner})
    assert ghostlab(*shlex.split(f"create -y --name j --agent agent.json --no-discover {flags}")).code == 0
    assert read_json(tmp_path / "jobs/j/runners/aut.json").items() >= expected.items()


@pytest.mark.parametrize(
    "line", ["--agent agent.json --model new", "--agent agent.json --aut-runner a --model openai:m"]
)
def test_a_model_that_a_hand_written_runner_cannot_take_is_refused_by_its_flag(ghostlab, tmp_path, line):
    write_json(tmp_path / "agent.json", {"runner": {"kind": "process", "command": ["my-agent"]}})
    assert "--model does not apply" in ghostlab(*shlex.split(f"create -y --name j --no-discover {line}")).err


def test_a_key_written_out_for_a_runner_is_not_saved_and_config_hides_it(ghostlab, tmp_path):
    line = f"create -y --name j --target {URL} --no-discover --aut-backend copilot --aut-runner-env GH_TOKEN=k-12345678"
    assert "J_API_KEY, J_GH_TOKEN" in ghostlab(*shlex.split(line), "--aut-copilot-arg=--api-key=k-87654321").err
    assert '"GH_TOKEN": "${J_GH_TOKEN}"' in (tmp_path / "jobs/j/runners/aut.json").read_text()
    assert os.environ["J_GH_TOKEN"] == "k-12345678"
    saved = (file := tmp_path / "jobs/j/runners/aut.json").read_text()
    assert ("--api-key=${env:J_API_KEY}" in saved, os.environ["J_API_KEY"]) == (True, "k-87654321")
    file.write_text(saved.replace("${env:J_API_KEY}", "k-87654321"))
    printed = ghostlab("config", "--job", "j").out
    assert ("--api-key=" in printed, "k-87654321" in printed) == (True, False)


def test_copilot_flags_reach_each_roles_command_and_no_secret_reaches_the_job(ghostlab, tmp_path):
    os.environ["COPILOT_GITHUB_TOKEN"] = "dummy-token-0123"
    line = f"""create --name j --target {URL} --aut-backend copilot --user-backend copilot --model big
        --user-model small --aut-agent reviewer --user-agent customer --aut-reasoning-effort high
        --aut-context long_context
        --copilot-bin my-copilot --aut-copilot-arg=--no-custom-instructions --image base --provider p --min-pass-rate 0
        --aut-runner-env 'COPILOT_GITHUB_TOKEN=$COPILOT_GITHUB_TOKEN' --sandbox local --no-discover --yes"""
    assert ghostlab(*shlex.split(line)).code == 0

    printed = ghostlab("config", "--job", "j", "--json").out
    settings = json.loads(printed)
    agent, user = settings["agent"]["runner"], settings["user_emulator"]["runner"]
    assert {"my-copilot", "--model=big", "--agent=reviewer", "--no-custom-instructions"} <= set(agent["command"])
    assert {"my-copilot", "--model=small", "--agent=customer"} <= set(user["command"])
    assert (agent["reasoning_effort"], agent["context"]) == ("high", "long_context")
    assert (agent["environment_keys"], user["environment_keys"]) == (["COPILOT_GITHUB_TOKEN"], [])
    assert (settings["sandbox"]["providers"], settings["review_gates"]["min_pass_rate"]) == (["p"], 0)
    assert "dummy-token" not in printed + "".join(path.read_text() for path in tmp_path.glob("jobs/**/*.*"))


def test_config_names_the_model_that_codex_inherits_and_hides_a_written_out_key(ghostlab, tmp_path):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text('model = "inherited"\n')
    created = ghostlab(
        "create",
        "-y",
        "--name",
        "j",
        "--target",
        URL,
        "--header",
        "X-Api-Key: k-12345678",
        "--no-discover",
        "--aut-backend=codex",
    )
    assert "export them as J_X_API_KEY" in created.err
    spec = tmp_path / "jobs/j/job.yaml"
    assert "k-12345678" not in spec.read_text()
    spec.write_text(spec.read_text().replace("${J_X_API_KEY}", "k-12345678"))

    runner = json.loads(ghostlab("config", "--job", "j", "--json").out)["agent"]["runner"]

    assert (runner["model"], runner["model_source"]) == ("inherited", str(tmp_path / ".codex/config.toml"))
    assert "k-12345678" not in ghostlab("config", "--job", "j").out


@pytest.mark.parametrize("line", ["init", "create -y --name j --no-discover"])
def test_what_exists_is_overwritten_only_by_force(ghostlab, tmp_path, line):
    write_target(tmp_path, ["server"])
    command = [*line.split(), "--target", "target.json"]
    assert [ghostlab(*command).code, ghostlab(*command).code, ghostlab(*command, "--force").code] == [0, 1, 0]


def test_a_job_works_from_any_folder_and_after_the_project_moves(ghostlab, tmp_path, monkeypatch):
    (project := tmp_path / "project").mkdir()
    shutil.copy(ROOT / "tests/servers/depot.py", project)
    write_target(project, [server_command("depot")[0], "depot.py"])
    monkeypatch.chdir(project)
    ghostlab(*shlex.split("create -y --name j --target target.json --no-discover"))
    monkeypatch.chdir(tmp_path)
    project.rename("moved")
    assert json.loads(ghostlab("config", "--job", "moved/jobs/j", "--json").out)["agent"]["mcps"][0]["id"] == "sample"
    assert "depot@3" in ghostlab("discover", "--job", "moved/jobs/j").out
