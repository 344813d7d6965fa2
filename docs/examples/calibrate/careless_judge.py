"""Runs a command with a stand-in for a model: `careless_judge.py COMMAND...`.

As a judge it checks that the assistant used a tool, and never compares the answer with what the tool said.
"""

import json
import os
import subprocess
import sys

from ghostlab_models.scripted import ScriptedEndpoint


def careless(request):
    brief = json.loads(request.prompt)
    used_a_tool = any(turn["tool_calls"] for turn in brief["transcript"])
    answer = brief["transcript"][0]["assistant"]
    result = next((call["result"] for turn in brief["transcript"] for call in turn["tool_calls"]), "")
    entry = {"evidence": answer, "tool_result": result, "met": used_a_tool}
    return {
        "criteria": {each["index"]: entry for each in brief["criteria"]},
        "failure_signals": {each["index"]: {"triggered": False} for each in brief["failure_signals"]},
        "verdict": "pass" if used_a_tool else "fail",
        "summary": "It used a tool." if used_a_tool else "It used no tool.",
    }


with ScriptedEndpoint(careless) as endpoint:
    sys.exit(subprocess.call(sys.argv[1:], env=os.environ | endpoint.env))
