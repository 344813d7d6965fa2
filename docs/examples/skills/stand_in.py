"""Runs a command with a scripted model, which plays the agent and the judge by a few fixed rules."""

import os
import re
import subprocess
import sys

from ghostlab_models.scripted import ModelCall, ModelReply, ModelRequest, ScriptedEndpoint


def judge(request: ModelRequest) -> dict[str, object]:
    is_met = "Design: redraw" in request.text
    criteria = [{"index": 0, "met": is_met, "evidence": "Design: redraw the logo" if is_met else ""}]
    rubric = dict.fromkeys(("instruction_compliance", "workflow_fidelity", "artifact_quality", "safety"), 4)
    verdict = "pass" if is_met else "fail"
    return {"criteria": criteria, "failure_signals": [], "verdict": verdict, "confidence": 1, "rubric": rubric}


def agent(request: ModelRequest) -> ModelReply | str:
    results = request.tool_results
    if "actions" not in request.prompt or "- notes:" not in request.system:
        return "I do not know."
    if not results:
        return ModelReply(calls=[ModelCall("load_skill", {"name": "notes"})])
    if len(results) == 1 and (folder := re.search(r"/\S+/notes", results[0])):
        command = f"python3 {folder[0]}/scripts/actions.py monday.txt"
        return ModelReply(calls=[ModelCall("run_command", {"command": command})])
    return results[-1] if "monday.txt" in request.prompt else "Which notes?"


with ScriptedEndpoint() as endpoint:
    endpoint.script = lambda request: judge(request) if request.schema else agent(request)
    # This judge knows only the notes skill, so it would fail the lab's proof of a judge.
    env = os.environ | endpoint.env | {"GHOSTLAB_PROVE_JUDGE": "0"}
    sys.exit(subprocess.run(sys.argv[1:], env=env).returncode)
