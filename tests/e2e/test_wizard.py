"""`ghostlab create` in a real terminal."""

import pexpect
import pytest

from ghostlab_formats.parsing.reader import read_data
from ghostlab_models.scripted import ScriptedEndpoint
from support.commands import clean_environment
from support.jobs import every_role, read_json, statuses, write_json
from support.programs import GHOSTLAB
from support.targets import server_command

DOWN, ENTER, BACKSPACE = "\x1b[B", "\r", "\x7f"


@pytest.fixture
def terminal(request, tmp_path):
    arguments = ["create", *getattr(request, "param", "").split()]
    with ScriptedEndpoint(every_role) as model:
        env = clean_environment(model.env | {"TERM": "xterm", "PATH": "/usr/bin:/bin", "PROMPT_TOOLKIT_NO_CPR": "1"})
        with pexpect.spawn(
            GHOSTLAB, arguments, cwd=tmp_path, env=env, encoding="utf-8", dimensions=(50, 200), timeout=240
        ) as child:
            yield child


def answer(terminal, *exchanges):
    for question, keys in exchanges:
        terminal.expect_exact(question)
        terminal.send(keys)


def exit_code(terminal):
    terminal.expect(pexpect.EOF)
    return terminal.wait()


def test_the_answers_become_a_job_that_is_previewed_and_evaluated(terminal, tmp_path):
    program, script = server_command("depot")
    servers = {"other": {"command": "absent"}, "depot": {"command": program, "args": [script]}}
    write_json(tmp_path / "mcp.json", {"mcpServers": servers})
    only_smoke_and_semantic = "i " + DOWN + " " + ENTER
    answer(
        terminal,
        ("Name of the job", "Parcel Depot" + ENTER),
        ("What does it test?", ENTER),
        ("URL or target file", "mcp.jsonx" + ENTER),
        ("There is no such file", BACKSPACE + ENTER),
        ("Which server?", DOWN + ENTER),
        ("Where do programs run?", ENTER),
        ("Who plays the agent", ENTER),
        ("Model of the agent", "scripted" + ENTER),
        ("Seconds for each turn", ENTER),
        ("Who plays the emulated user", ENTER),
        ("Model of the emulated user", ENTER),
        ("Model that writes", ENTER),
        ("Model that judges", "anthropic:strict" + ENTER),
        ("Personas", "0" + ENTER),
        ("from 1 to 50", BACKSPACE + "1" + ENTER),
        ("Scenarios for each", "1" + ENTER),
        ("Suites to run", only_smoke_and_semantic),
        ("Pass rate", "75" + ENTER),
    )
    terminal.expect_exact("Create this job?")
    assert "anthropic:strict" in terminal.before
    assert not (tmp_path / "jobs").exists()
    terminal.send("y")
    for shown in ("[1/5]", "[2/5]", "[3/5]", "[4/5]", " cases · ", "[5/5]", "Verdict: ready"):
        terminal.expect_exact(shown)

    assert exit_code(terminal) == 0
    job = tmp_path / "jobs/parcel-depot"
    spec = read_data(job / "job.yaml")
    assert (spec["test"]["suites"], spec["review"]["gates"]["min_pass_rate"]) == (["smoke", "semantic"], 0.75)
    assert read_json(job / "runners/user.json")["model"] == "openai:scripted"
    assert [status for case, status in statuses(job).items() if case.startswith("semantic-gen")] == ["pass"]


@pytest.mark.parametrize(
    "terminal",
    ["--name j --target http://127.0.0.1:1/mcp --no-discover --approval-mode untrusted --user-backend copilot"],
    indirect=True,
)
def test_it_asks_what_the_flags_left_open_about_agent_clis(terminal, tmp_path):
    answer(
        terminal,
        ("Where do programs run?", DOWN * 4 + ENTER),
        ("Image", "mine" + ENTER),
        ("OpenShell providers", "one, two" + ENTER),
        ("Who plays the agent", ENTER),
        ("Model of the agent", ENTER),
        ("How does the agent run?", ENTER),
        ("Seconds for each turn", "90" + ENTER),
        ("own sandbox", DOWN + ENTER),
        ("Model of the emulated user", "small" + ENTER),
        ("Custom agent", "customer" + ENTER),
        ("Reasoning effort", ENTER),
        ("Context", DOWN + ENTER),
        *(
            (question, ENTER)
            for question in ("that writes", "that judges", "Personas", "Scenarios", "Suites", "Pass rate")
        ),
        ("Create this job?", "y"),
    )

    assert exit_code(terminal) == 0
    agent, user = (read_json(tmp_path / f"jobs/j/runners/{role}.json")["runtime"] for role in ("aut", "user"))
    assert agent == {
        "backend": "codex",
        "approval_mode": "untrusted",
        "codex_sandbox": "workspace-write",
        "timeout_seconds": 90,
    }
    assert user == {
        "backend": "copilot",
        "model": "small",
        "agent": "customer",
        "context": "long_context",
        "timeout_seconds": 600,
    }
    sandbox = read_data(tmp_path / "jobs/j/job.yaml")["sandbox"]
    assert (sandbox["backend"], sandbox["image"], sandbox["providers"]) == ("openshell", "mine", ["one", "two"])


def test_ctrl_c_writes_nothing(terminal, tmp_path):
    answer(terminal, ("Name of the job", "j" + ENTER), ("What does it test?", "\x03"))
    terminal.expect_exact("Nothing was written")
    assert (exit_code(terminal), list(tmp_path.iterdir())) == (130, [])
