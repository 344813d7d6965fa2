"""Each CLI loads a skill in its own way, and runs its script with no setting of the user's."""

import json
import re

import pytest

from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab_models.scripted import ModelCall, ModelReply
from support.agents import runtime_of
from support.conversations import EXAMPLES, judged, scenario

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]

LOADERS = {"claude": ("Skill", "skill"), "copilot": ("skill", "skill"), "opencode": ("skill", "name")}
SHELLS = {"claude": "Bash", "copilot": "bash", "opencode": "bash"}


def shell(backend, command):
    if backend == "codex":
        return ModelCall("exec_command", {"cmd": command})
    return ModelCall(SHELLS[backend], {"command": command, "description": "Run it"})


def following_the_skill(backend):
    """Like a model, it learns where the skill is only from what its host tells it."""

    def script(request):
        done = len(request.texts_of("tool"))
        if "List the actions" not in request.text or not request.tools or done > 1:
            return "Done."
        if backend in LOADERS and not done:
            tool, key = LOADERS[backend]
            return ModelReply(calls=[ModelCall(tool, {key: "notes"})])
        folder = re.search(r"/sandbox/\.cache/[\w./-]+?/skills", json.dumps(request.body))[0] + "/notes"
        command = f"python3 {folder}/scripts/actions.py monday.txt > actions.txt" if done else f"cat {folder}/SKILL.md"
        return ModelReply(calls=[shell(backend, command)])

    return script


async def test_a_load_is_recorded_and_a_script_runs(work, scripted, backend, monkeypatch):
    for name, value in scripted.env.items():
        monkeypatch.setenv(name, value)
    scripted.script = following_the_skill(backend)
    agent = {"kind": "runtime", "runtime": runtime_of(backend)}
    options = {"under_test": UnderTest.of_skill(EXAMPLES / "skills/notes"), "backend": "bubblewrap"}
    story = scenario(
        "List the actions in monday.txt",
        initial_state=[{"put_file": {"path": "monday.txt", "text": "Sales will call."}}],
        expected_outcome={
            "loads_skills": ["notes"],
            "expected_tool_args": [
                {"tool": SHELLS.get(backend, "command_execution"), "matches": {"command": "actions"}}
            ],
            "end_state": [{"get_file": "actions.txt", "assert": [{"equals": "Sales: call\n"}]}],
        },
    )
    row = await judged(work, agent, story, **options)
    assert row.status == "pass", (row.detail, scripted.requests[-1].texts_of("tool"))
    row = await judged(work, agent, scenario("Book a room", expected_outcome={"loads_skills": ["notes"]}), **options)
    assert (row.status, row.conversation.gates) == ("fail", ["skill_trigger"])
