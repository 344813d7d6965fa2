"""A job in the shapes that Ghostlab 0.4.0 writes: placeholders, a copy of the runner, and bare timestamps."""

import json

from ghostlab_formats.parsing.reader import read_data
from support.jobs import statuses, write_json
from support.targets import server_command

JOB = """\
schema_version: 1
id: old
name: old
workspace: workspace
target:
  kind: mcp
  transport: stdio
  connection: &depot
    command: {program}
    args: [{script}]
    env: {{}}
  capabilities: {{}}
  startup: {{}}
agent:
  id: old
  runner: {runner}
  runtime: {{backend: custom, model: "", timeout_seconds: 600, kind: process}}
  inputs:
    mcps: [{{id: depot, transport: stdio, connection: *depot, capabilities: {{}}, startup: {{}}}}]
    skills: []
sandbox: {{backend: local, image: base, workdir: /sandbox, network: disabled, uploads: [], keep: false}}
hosts:
  - {{id: direct-mcp, kind: direct-mcp, roles: [contract, deterministic]}}
  - {{id: aut, kind: process, config_ref: runners/aut.json, roles: [agent_under_test]}}
capabilities: {{}}
generation: {{personas: 2, scenarios_per_persona: 2, backend: "", model: "", codex_bin: "", regenerate: false}}
test: {{suites: [], judge: true, timeout: 120.0, user_runner: runners/user.json, user_runtime: {{}}}}
test_plan:
  plan_file: test-plan.yaml
  generated_at: 2031-03-09 08:15:02.123456+00:00
  cases: 2
review:
  gates:
    min_pass_rate: 0.9
team: logistics
"""
PLAN = """\
schema_version: 1
id: old
generated_at: 2031-03-09 08:15:02.123456+00:00
source: {contract: null, target: stdio, target_type: mcp}
cases:
  - {id: smoke-discovery, suite: smoke, kind: protocol, status: approved, execution: {type: discovery}}
  - id: semantic-agent-hello
    suite: semantic
    kind: conversational
    status: proposed
    execution: {type: scenario, scenario: scenarios/hello.json}
"""


def test_it_runs_unchanged(ghostlab, tmp_path):
    job, (program, script) = tmp_path / "jobs/old", server_command("depot")
    runner = {"kind": "process", "command": ["echo", "Hello there."], "env": {}, "prompt_mode": "stdin"}
    scenario = {
        "id": "hello",
        "title": "Hello",
        "persona": "",
        "goal": "Greet",
        "max_turns": 4,
        "opening_message": "Hi",
        "expected_outcome": {"must_include": ["Hello"]},
    }
    write_json(job / "runners/aut.json", runner)
    write_json(job / "runners/user.json", {"kind": "process", "command": ["echo", "REHEARSAL_DONE"]})
    write_json(job / "scenarios/hello.json", scenario)
    (job / "job.yaml").write_text(JOB.format(program=program, script=script, runner=json.dumps(runner)))
    (job / "test-plan.yaml").write_text(PLAN)

    assert ghostlab("test", "--job", "old", "--strict", "--require-semantic").code == 0
    assert statuses(job) == {"smoke-discovery": "pass", "semantic-agent-hello": "pass"}
    assert ghostlab("review", "--job", "old", "--strict", "--waive", "*").code == 0

    assert [ghostlab(step, "--job", "old").code for step in ("config", "discover", "plan")] == [0, 0, 0]
    assert read_data(job / "job.yaml")["team"] == "logistics"
    assert read_data(job / "test-plan.yaml")["cases"][0]["status"] == "approved"
