"""A real agent CLI edits a workspace, and another, with no tools, judges it."""

import json

import pytest

from ghostlab_models.scripted import ModelCall, ModelReply
from support.agents import runtime_of
from support.scorers import HYBRID, JUDGE_AGENT, read, write, write_task

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]


def both_parts(request):
    if request.model == "judge":
        return {"criteria": [{"id": "style", "verdict": "MET", "value": 1}]}
    if request.tools and not request.tool_results:
        return ModelReply(calls=[ModelCall("Bash", {"command": "echo edited >main.py"})])
    return "Done."


def test_a_benchmark_of_claude_code_judged_by_opencode(cli, scripted, tmp_path):
    scripted.script = both_parts
    code = """
        calls = [json.loads(line)["data"]["tool"] for line in open(given["trace_path"])]
        edited = open(given["repo_path"] + "/main.py").read() == "edited\\n"
        report({"id": "tests", "value": int(edited), "evidence": calls})
    """
    task = write_task(tmp_path / "task", code, **HYBRID)
    write(task / "private/scorer", {"judge.json": {"runtime": JUDGE_AGENT["runtime"] | {"model": "judge"}}})
    write(tmp_path, {"claude.json": {"runtime": runtime_of("claude", allow_tools=["Bash"])}})
    env = scripted.env | {"GHOSTLAB_OPENCODE_BIN": runtime_of("opencode")["opencode_bin"]}
    done = cli("benchmark", "--tasks", task, "--agent", "claude.json", "--output-dir", "out", env=env, timeout=800)
    assert done.returncode == 0, done.stdout + done.stderr
    folder = tmp_path / "out/attempts/t/claude/seed-0"
    report = read(folder / "score-report.json")
    assert (report["score_total"], report["components"][0]["evidence"]) == (1, ["Bash"])
    assert read(folder / "attempt.json")["tokens"]["output"] > 0
    asked = [request for request in scripted.requests if request.model == "judge"]
    assert asked and not any(request.tools or "hidden answer" in json.dumps(request.body) for request in asked)
