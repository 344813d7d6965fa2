"""`ghostlab lab` in a real terminal."""

import pexpect

from ghostlab_formats.parsing.reader import read_data
from ghostlab_models.scripted import ScriptedEndpoint
from support.commands import clean_environment
from support.jobs import every_role, read_json, statuses, write_json
from support.programs import GHOSTLAB

DOWN = "\x1b[B"


def converse(folder, flags, answers, env=None):
    """The exit code, and all that followed the last question."""
    write_json(folder / "agent.json", {"id": "helper", "instructions": "Help with parcels."})
    env = clean_environment({"TERM": "xterm", "PATH": "/usr/bin:/bin", "PROMPT_TOOLKIT_NO_CPR": "1"} | (env or {}))
    first = {"What does it test?": DOWN * 2, "Its agent file": "agent.json", "Where do programs run?": ""}
    last = {"Suites to run": "", "Pass rate": "", "Create this job?": "y"}
    with pexpect.spawn(
        GHOSTLAB, ["lab", *flags.split()], cwd=folder, env=env, encoding="utf-8", dimensions=(50, 200), timeout=240
    ) as terminal:
        for question, keys in (first | answers | last).items():
            terminal.expect_exact(question)
            terminal.send(keys + "\r")
        terminal.expect(pexpect.EOF)
        return terminal.wait(), terminal.before


def test_it_generates_scenarios_and_tests_the_agent(tmp_path):
    flags = "--name a --model openai:writer --runner-model openai:agent --user-model openai:user --personas 1"
    with ScriptedEndpoint(every_role) as model:
        code, said = converse(tmp_path, f"{flags} --scenarios-per-persona 1", {"Seconds for each": ""}, model.env)
    assert (code, "Verdict: " in said) == (0, True), said
    assert [status for case, status in statuses(tmp_path).items() if case.startswith("semantic-gen")] == ["pass"]
    assert {request.model for request in model.requests} == {"writer", "agent", "user"}


def test_the_flags_of_agent_clis_reach_the_job(tmp_path):
    write_json(tmp_path / "jobs/a/job.yaml", {})
    flags = (
        "--name a --force --image mine --model large --personas 3 --scenarios-per-persona 4 --llm-backend claude"
        " --runner-backend copilot --runner-model medium --runner-agent reviewer --copilot-bin /absent/copilot"
        " --user-runner-backend opencode --user-model local/small --user-agent customer"
    )
    questions = ("Reasoning effort", "Context", "How does the agent run?", "Seconds for each")
    code, said = converse(tmp_path, flags, dict.fromkeys(questions, ""))
    assert (code > 0, "The job is kept" in said) == (True, True), said
    spec = read_data(tmp_path / "jobs/a/job.yaml")
    agent, user = (read_json(tmp_path / f"jobs/a/runners/{role}.json")["runtime"] for role in ("aut", "user"))
    assert [agent[key] for key in ("backend", "model", "agent")] == ["copilot", "medium", "reviewer"]
    assert [user[key] for key in ("backend", "model", "default_agent")] == ["opencode", "local/small", "customer"]
    assert [spec["generation"][key] for key in ("model", "personas", "scenarios_per_persona")] == ["large", 3, 4]
    assert spec["generation"]["backend"] == "claude"
    assert (spec["sandbox"]["image"], agent["copilot_bin"]) == ("mine", "/absent/copilot")


def test_refusals_name_its_own_flags(cli, tmp_path):
    clash = "lab --runner-backend codex --runner-model openai:small"
    said, code = pexpect.run(f"{GHOSTLAB} {clash}", 240, True, cwd=tmp_path, env=clean_environment(), encoding="utf-8")
    assert (code, "--runner-backend is codex, but --runner-model is openai:small" in said) == (2, True), said
    assert "ghostlab create --yes" in cli("lab").stderr
