"""A job on a real server, from generation to results, with a scripted model in every role."""

import json

from ghostlab.jobs.editing import replace_section
from ghostlab_models.scripted import ModelCall, ModelReply, ScriptedEndpoint
from support.authors import author
from support.judges import fair_judge
from support.programs import TIME_SERVER

MODEL = "openai:scripted"


def every_role(request):
    if request.schema_name.endswith(("Draft", "Drafts")):
        return author(request)
    if request.schema_name:
        return fair_judge(request)
    if not request.tools:
        return "REHEARSAL_DONE"
    results = request.tool_results
    if results and ("datetime" in results[-1] or len(results) > 1):
        return "I have asked the clock."
    return ModelReply(calls=[ModelCall("get_current_time", {"timezone": "UTC"})])


def test_the_planned_conversations_run(cli, tmp_path):
    spec = {
        "id": "clock",
        "target": {"transport": "stdio", "connection": {"command": TIME_SERVER}},
        "hosts": [
            {"id": "direct-mcp", "kind": "direct-mcp"},
            {"id": "agent", "kind": "builtin", "config_ref": "a.json"},
        ],
        "generation": {"model": MODEL, "personas": 1},
        "test": {"user_runner": "a.json", "judge_model": MODEL},
    }
    (tmp_path / "ghostlab.yaml").write_text(json.dumps(spec))
    (tmp_path / "a.json").write_text(json.dumps({"kind": "builtin", "model": MODEL}))
    suites = [f"--suite={suite}" for suite in ("semantic", "security", "error-recovery", "host-compat")]
    with ScriptedEndpoint(every_role) as endpoint:
        for args in (["discover"], ["plan", "--require-semantic"], ["test", *suites]):
            done = cli(*args, env=endpoint.env)
            assert done.returncode == 0, done.stdout + done.stderr
        for personas, is_written_anew in ((1, False), (2, True), (2, False)):
            replace_section(tmp_path / "ghostlab.yaml", "generation", {"model": MODEL, "personas": personas})
            assert ("Models: " in cli("plan", env=endpoint.env).stdout) == is_written_anew
    [results] = tmp_path.glob(".ghostlab/test/*/results.json")
    rows = json.loads(results.read_text())["results"]
    assert {row["case"]: row.get("detail") for row in rows if row["status"] != "pass"} == {}
    assert [row["suite"] for row in rows if row["kind"] == "conversational"] == [
        "semantic",
        *["error-recovery"] * 5,
        *["security"] * 2,
        "host-compat",
    ]
